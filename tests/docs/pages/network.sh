# The request is made inside the sandbox, under the page's first policy. A local server plays GitHub.
before() {
  [[ $line == curl* ]] || return 0
  install -D /dev/stdin /srv/github/repos/acme/app/issues <<<'the issues'
  step github 'python -u -m http.server --bind 127.0.0.1 --directory /srv/github 8000'
  sed 's#https://api.github.com#http://127.0.0.1:8000#' "$(grep -l api.github.com /srv/blocks/* | head -1)" >seamgate.yaml
  seamgate trust
  line="GITHUB_TOKEN=for-the-manual seamgate contain -- sh -c ${line@Q} | grep 'the issues'"
}

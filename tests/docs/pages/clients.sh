# A server on this machine stands for the team's.
export SEAMGATE_HOME=/srv/server
step server 'seamgate serve --listen 7340'
seamgate token create --actor laptop >laptop.token
unset SEAMGATE_HOME

before() { line=${line/https:\/\/gate.example.com/http://127.0.0.1:7340}; }

# Lays out the project in which 0.1.0 made its copy, the same each time.
export GIT_AUTHOR_DATE='2026-01-01T00:00:00Z' GIT_COMMITTER_DATE='2026-01-01T00:00:00Z'
git config --global user.name Dev && git config --global user.email dev@example.com
mkdir -p shop/notes && cd shop && git init -qb main
echo first > app.py && git add app.py && git commit -qm first
git checkout -qb topic && git commit -q --allow-empty -m unpushed && git checkout -q main
echo edited >> app.py && echo idea > notes/idea.md && ln -s idea.md notes/link

# Codex runs a project's hooks only once its user has trusted the folder.
mkdir ~/.codex
printf '[projects."%s"]\ntrust_level = "trusted"\n' "$PWD" >~/.codex/config.toml

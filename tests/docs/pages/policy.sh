mkdir .claude
echo '{"permissions": {"deny": ["Bash(make deploy)"]}}' >.claude/settings.json

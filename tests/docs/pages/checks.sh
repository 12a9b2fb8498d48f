install -D /dev/stdin .claude/hooks/guard.sh <<<'#!/bin/sh'

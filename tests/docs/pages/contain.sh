# Stand-ins for the programs that the page starts. The sandbox's own tests start the real hosts.
for program in claude npm; do
  install /dev/stdin "/srv/bin/$program" <<<'#!/bin/sh'
done

# An archive laid out as a release's.
name=seamgate-0.1.0-x86_64-unknown-linux-gnu
install -D /srv/bin/seamgate "/tmp/$name/seamgate"
tar -cf - -C /tmp "$name" | gzip --fast >"$name.tar.gz"

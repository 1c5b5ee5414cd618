# The .deb and the .rpm, for scripts/dist. Installing them starts nothing.
name: sqltime
arch: ${ARCH}
version: ${VERSION}
section: database
priority: optional
maintainer: The sqltime developers
license: MIT
description: |-
  time(1) for SQL statements
  Splits each statement's time into parts that add up, with eBPF, and names the cause and the fix.
contents:
  - {src: "dist/sqltime-linux-${ARCH}", dst: /usr/bin/sqltime, expand: true, file_info: {mode: 0755}}
  - {src: dist/work/man/*.gz, dst: /usr/share/man/man1/}
  - {src: dist/work/completions/sqltime.bash, dst: /usr/share/bash-completion/completions/sqltime}
  - {src: dist/work/completions/_sqltime, dst: /usr/share/zsh/vendor-completions/_sqltime, packager: deb}
  - {src: dist/work/completions/_sqltime, dst: /usr/share/zsh/site-functions/_sqltime, packager: rpm}
  - {src: dist/work/completions/sqltime.fish, dst: /usr/share/fish/vendor_completions.d/sqltime.fish}
  - {src: deploy/sqltime-agent.service, dst: /usr/lib/systemd/system/sqltime-agent.service}
  - {src: deploy/agent.env, dst: /etc/sqltime/agent.env, type: config|noreplace, file_info: {mode: 0600}}
  - {src: deploy/alerts.yml, dst: /usr/share/sqltime/alerts.yml}
  - {src: deploy/dashboard.json, dst: /usr/share/sqltime/dashboard.json}
  - {src: README.md, dst: /usr/share/doc/sqltime/README.md}
  - {src: LICENSE, dst: /usr/share/doc/sqltime/copyright}
  - {src: docs, dst: /usr/share/doc/sqltime/docs, type: tree}

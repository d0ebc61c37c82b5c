#!/usr/bin/env bash
# Installs Debian packages and starts none of their services, because the tests run their own.
set -euo pipefail

policy=/usr/sbin/policy-rc.d
if [ ! -e "$policy" ]; then
  trap 'rm -f "$policy"' EXIT
  printf '#!/bin/sh\nexit 101\n' >"$policy"
  chmod +x "$policy"
fi
# With no settings, these three cannot start at the next boot either.
debconf-set-selections <<END
postfix postfix/main_mailer_type select No configuration
glewlwyd glewlwyd/config_type select No configuration
slapd slapd/no_configuration boolean true
END
# Glewlwyd's installer would copy a sample from its documentation, which slim images leave out.
mkdir -p /etc/glewlwyd
touch /etc/glewlwyd/glewlwyd.conf
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null

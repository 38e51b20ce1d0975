#!/bin/sh
# Runs before the other services at every start, so each step must be safe to repeat.
set -eu
umask 077

carl init
# Only the first account is made here, so that one which was removed stays removed.
if [ -n "${CONSOLE_ADMIN_PASSWORD:-}" ] && [ "$(carl accounts list --format csv | wc -l)" -le 1 ]; then
    printf '%s\n' "$CONSOLE_ADMIN_PASSWORD" | carl accounts add admin
fi
airflow db migrate
printf '{"admin": "%s"}\n' "$AIRFLOW_ADMIN_PASSWORD" >"$AIRFLOW_HOME/simple_auth_manager_passwords.json.generated"

# Carl talks to a relay on another host only over verified TLS, and Mailpit is no exception.
if [ ! -f "$MAILPIT_CERTIFICATE" ]; then
    openssl req -x509 -newkey rsa:2048 -noenc -days 3650 -subj /CN=mailpit -addext subjectAltName=DNS:mailpit \
        -keyout "$MAILPIT_KEY" -out "$MAILPIT_CERTIFICATE"
fi

# The demo's exports go in its drop folder, where the first sync finds them.
if [ "${LOAD_DEMO_SHOP:-}" = yes ] && [ ! -d "$CARL_SYNC__FOLDER" ]; then
    python - <<'EOF'
import os
from datetime import date
from pathlib import Path

from carl.demo.shop import write_shop

write_shop(Path(os.environ["CARL_SYNC__FOLDER"]), date.today())
EOF
fi

#!/bin/sh
# Installs this folder on 64-bit Raspberry Pi OS or Debian, 12 or later: sudo sh install.sh
# Run it again to update. What the machine has measured and stored is kept.
set -eu
umask 022
cd "$(dirname "$0")"

fail() {
    echo "Error: $*" >&2
    exit 2
}

[ "$(id -u)" = 0 ] || fail "this needs root: sudo sh install.sh"
[ "$(getconf LONG_BIT)" = 64 ] || fail "this system is 32-bit: install the 64-bit Raspberry Pi OS"

need() { # PACKAGE...
    for package; do
        if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
            apt-get update
            DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$package"
        fi
    done
}

account() { # ROLE
    id "lamella-$1" >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir "/var/lib/lamella-$1" --shell /usr/sbin/nologin "lamella-$1"
}

# Lamella comes from the wheel in this folder, never from a registry, where the name may be a stranger's.
# What it depends on comes from wheels/ if that exists, else from the network,
# in the versions that it was tested with.
program() { # ROLE EXTRAS
    need python3-venv
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "Python is older than 3.11: install Raspberry Pi OS 12 (bookworm) or later"
    venv=/opt/lamella/$1
    wheel=$(echo ./lamella-*.whl)
    offline=
    [ ! -d wheels ] || offline="--no-index --find-links wheels"
    python3 -m venv "$venv"
    # shellcheck disable=SC2086
    "$venv/bin/pip" install --quiet --no-cache-dir --prefer-binary $offline -c constraints.txt "$wheel$2"
    "$venv/bin/pip" install --quiet --no-index --no-deps --force-reinstall "$wheel"
}

# Settings are staged, so that they can be checked before they replace those that work.
stage() { # ROLE FILE...
    role=$1
    shift
    account "$role"
    staged=/etc/lamella/$role.new
    rm -rf "$staged"
    mkdir -p /etc/lamella
    mkdir -m 700 "$staged"
    cp -R "$@" "$staged"
    chown -R "root:lamella-$role" "$staged"
    chmod -R u=rwX,g=rX,o= "$staged"
    chown "lamella-$role" "$staged/$role.key"
    chmod 600 "$staged/$role.key"
}

start() { # ROLE
    if [ -d "/etc/lamella/$1" ]; then
        rm -rf "/etc/lamella/$1.old"
        mv "/etc/lamella/$1" "/etc/lamella/$1.old"
    fi
    mv "/etc/lamella/$1.new" "/etc/lamella/$1"
    install -m 644 "lamella-$1.service" /etc/systemd/system/
    sync
    systemctl daemon-reload
    systemctl enable "lamella-$1.service"
    systemctl restart "lamella-$1.service"
    echo "lamella-$1 is running. Its log: journalctl -u lamella-$1 -f"
}


# Mosquitto 2.1 has moved `acl_file` into a plugin, and 3.0 is to drop the option. 2.0 has no such plugin.
use_acl_plugin() { # SETTINGS PLACE...
    settings=$1
    shift
    for plugin; do
        [ ! -f "$plugin" ] || sed -i "s|^acl_file |global_plugin $plugin\nplugin_opt_acl_file |" "$settings"
    done
}

# The broker comes first, so that a revocation takes effect even if the rest fails.
# `install.sh broker` does no more than this, which needs no network and leaves the hub running.
need mosquitto
stage broker broker/*
# Mosquitto warns of an ACL that is not its own user's alone, and means to refuse it in future.
chown lamella-broker "$staged/acl"
chmod 600 "$staged/acl"
use_acl_plugin "$staged/mosquitto.conf" /usr/lib/*/mosquitto_acl_file.so /usr/lib/mosquitto_acl_file.so
start broker
[ "${1:-}" != broker ] || exit 0

program hub "[hub]"
page=
[ ! -e page.key ] || page="page.crt page.key"
# shellcheck disable=SC2086
stage hub hub.toml ca.crt hub.crt hub.key $page

# A structure's models are installed once. After that they hold its baseline, and the hub looks after them.
install -d -m 700 -o lamella-hub -g lamella-hub /var/lib/lamella-hub
as_hub() {
    runuser -u lamella-hub -- "$@"
}
as_hub mkdir -p /var/lib/lamella-hub/models
for model in models/*; do
    installed=/var/lib/lamella-hub/$model
    if [ -e "$installed" ]; then
        cmp -s "$model/manifest.json" "$installed/manifest.json" ||
            echo "Kept $installed, which differs from $model. To replace it, use lamella rollout."
    else
        as_hub mkdir -p "$installed.new"
        tar -C "$model" -c . | as_hub tar -C "$installed.new" -x
        as_hub mv "$installed.new" "$installed"
    fi
done
as_hub /opt/lamella/hub/bin/lamella hub --config "$staged/hub.toml" --check
start hub

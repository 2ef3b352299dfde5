# shellcheck shell=sh
# Sourced by the other scripts.

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
    echo "Installing $* ..." >&2
    if command -v apt-get >/dev/null; then
        as_root apt-get update -qq &&
            as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    elif command -v dnf >/dev/null; then
        as_root dnf install -y -q "$@"
    elif command -v pacman >/dev/null; then
        as_root pacman -S --needed --noconfirm "$@"
    else
        echo "No known package manager; please install $* yourself." >&2
        return 1
    fi
}

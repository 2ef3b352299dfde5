# shellcheck shell=sh
# Sourced by .ci/run and scripts/test-slow. Each line names a program or a file, and the Debian package that has it.
. scripts/system-packages.sh

quick_tools="
    cargo:cargo
    cc:gcc
    chromium:chromium
    curl:curl
    go:golang-go
    make:make
    node:nodejs
    npm:npm
    /usr/lib/postgresql:postgresql
"
maven=/usr/share/maven-repo/org/apache/maven
slow_tools="
    gradle:gradle
    javac:default-jdk-headless
    mvn:maven
    redis-server:redis-server
    sqlite3:sqlite3
    /usr/sbin/mariadbd:mariadb-server
    /usr/bin/python3-config:python3-dev
    /usr/share/java/junit4.jar:junit4
    $maven/plugins/maven-compiler-plugin:libmaven-compiler-plugin-java
    $maven/plugins/maven-resources-plugin:libmaven-resources-plugin-java
    $maven/plugins/maven-surefire-plugin:libsurefire-java
"

install_missing() {
    missing=
    for tool in "$@"; do
        case $tool in
            /*) [ -e "${tool%:*}" ] ;;
            *) command -v "${tool%:*}" >/dev/null ;;
        esac || missing="$missing ${tool#*:}"
    done
    # shellcheck disable=SC2086
    [ -z "$missing" ] || install_packages $missing
}

# shellcheck disable=SC2086
install_quick_tools() { install_missing $quick_tools; }

# shellcheck disable=SC2086
install_all_tools() { install_missing $quick_tools $slow_tools; }

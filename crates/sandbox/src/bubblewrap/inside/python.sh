#!/bin/sh
# Stands in for python, pip and uv, so that the first of them to run sets up this conversation's environment.
venv=/home/user/.venv
if [ ! -e /opt/python/ready ] || [ ! -e "$venv/ready-@STAMP@" ]; then
    /opt/knowhow/python -I -S /opt/knowhow/packages.py link @STAMP@ || exit
fi

name=${0##*/}
case $name in python*) exec "$venv/bin/python" "$@" ;; esac
if [ ! -e /opt/python/ready ]; then
    echo "$name isn't available until the common packages are installed." >&2
    exit 127
fi

# Instructions often name another place to install to, but only this environment is writable.
case "$name $1" in "pip install" | "pip3 install" | "uv pip")
    for argument; do
        shift
        case $argument in --user | --system | --break-system-packages) ;; *) set -- "$@" "$argument" ;; esac
    done
esac

case "$name $1" in
"uv pip")
    [ -e .venv ] || export VIRTUAL_ENV="${VIRTUAL_ENV:-$venv}"
    exec /opt/python/bin/uv "$@" ;;
uv*)
    exec "/opt/python/bin/$name" "$@" ;;
*" install")
    # uv installs several times faster. pip takes over if uv doesn't know one of the options.
    if /opt/python/bin/uv pip "$@" --help >/dev/null 2>&1; then
        VIRTUAL_ENV="${VIRTUAL_ENV:-$venv}" exec /opt/python/bin/uv pip "$@"
    fi
esac
exec "$venv/bin/python" -m pip ${VIRTUAL_ENV:+--python "$VIRTUAL_ENV"} "$@"

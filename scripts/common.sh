# shellcheck shell=bash
# What the scripts share. Sourcing it enters the project's folder.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# shellcheck disable=SC2034
build_packages=(g++ cmake ninja-build ccache pkg-config libcctz-dev libcli11-dev libfmt-dev libpq-dev
  ca-certificates libcurl4-openssl-dev libre2-dev libspdlog-dev libssl-dev libutf8proc-dev libyaml-cpp-dev
  nlohmann-json3-dev nodejs npm postgresql prometheus-cpp-dev tzdata)
# shellcheck disable=SC2034
deb_packages=(dpkg-dev file)
# shellcheck disable=SC2034
test_packages=("${deb_packages[@]}" libgmock-dev libgtest-dev bash-completion busybox-static curl fonts-nanum git man-db
  openssh-client openssl libc-ares-dev libevent-dev podman procps python3-aiosmtpd python3-jsonschema python3-redis python3-yaml
  redis-server runc systemd)
# shellcheck disable=SC2034
lint_packages=(clang-format-19 clang-tidy-22 flake8 mypy python3-typeshed shellcheck)
# shellcheck disable=SC2034
docker_packages=(docker.io containerd tini)
# shellcheck disable=SC2034
prometheus_packages=(prometheus)

# Debian 12's usual Boost is too old. Later systems keep zones such as US/Eastern in a package of their own.
if [[ $codename == bookworm ]]; then build_packages+=(libboost1.81-dev); else build_packages+=(libboost-dev tzdata-legacy); fi
# Ubuntu has its browsers only as snaps, so there the tests in a browser are skipped until that one is installed.
[[ $codename == noble ]] || test_packages+=(chromium firefox-esr)
# Debian 13 has split these two programs off.
[[ $codename != trixie ]] || docker_packages+=(docker-cli) prometheus_packages+=(promtool)

say() { printf '\n== %s\n' "$*"; }

apt_get() {
  local as_root=()
  if ((EUID != 0)); then
    command -v sudo > /dev/null || { echo "That takes root or sudo. Have them installed, and run this again." >&2; exit 1; }
    as_root=(sudo)
  fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

# Installs those of the Debian packages that are missing.
install_packages() {
  local package missing=()
  for package in "$@"; do
    # Any version of the server will do.
    [[ $package == postgresql ]] && compgen -G '/usr/lib/postgresql/*/bin/initdb' > /dev/null && continue
    # So will a Node from elsewhere. It brings its own npm, and Debian's would remove it.
    [[ $package == nodejs || $package == npm ]] && command -v npm > /dev/null && continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing with apt-get: ${missing[*]}"
  apt_get update
  apt_get install -y --no-install-recommends "${missing[@]}"
}

# The tests start their own Prometheus, PgBouncer, nginx and Docker engine. Installing those packages would start them for
# good, so they are only unpacked.
#
# Usage: unpack_packages FOLDER PACKAGE...
unpack_packages() {
  local folder=$1 package
  shift
  [[ ! -d $folder/usr ]] || return 0
  say "Unpacking Debian's $* in $folder/"
  apt_get update
  rm -rf "$folder"
  mkdir "$folder"
  (
    cd "$folder"
    apt-get -qq download "$@"
    for package in *.deb; do dpkg-deb --extract "$package" draft; done
    mv draft/usr .
  )
}

# Puts the programs of tests/kubernetes/cluster in build-kubernetes/. Debian has no Kubernetes, so that takes micromamba.
fetch_kubernetes() {
  ((EUID == 0)) && command -v micromamba > /dev/null || return 0
  install_packages busybox-static iproute2 openssl procps runc
  [[ ! -x build-kubernetes/conda/bin/kubelet ]] || return 0
  unpack_packages build-kubernetes containerd containernetworking-plugins etcd-server
  say "Installing conda-forge's Kubernetes in build-kubernetes/"
  micromamba create --quiet --yes --prefix "$PWD/build-kubernetes/conda" --override-channels --channel conda-forge \
    kubernetes-{server,node,client}=1.34
}

# Usage: build FOLDER TARGET [CMAKE_OPTION...]
build() {
  local folder=$1 target=$2 jobs
  shift 2
  say "Building in $folder/ (some minutes, the first time)"
  cmake -S . -B "$folder" -G Ninja --log-level=WARNING "$@"
  # One compiler can take a gigabyte.
  jobs=$(awk -v cores="$(nproc)" '/^MemTotal/ { fit = int($2 / 1200000); print (fit < 1 ? 1 : fit < cores ? fit : cores) }' /proc/meminfo)
  cmake --build "$folder" --target "$target" --parallel "$jobs"
}

# It fails if there is no micromamba.
install_airflow() {
  [[ ! -x build-airflow/bin/airflow ]] || return 0
  command -v micromamba > /dev/null || return 1
  say "Installing Airflow from conda-forge in build-airflow/"
  # Airflow 3.1.8 cannot be imported with SQLAlchemy 2.1.
  micromamba create -y -q -p "$PWD/build-airflow" --override-channels -c conda-forge python=3.13 apache-airflow=3.1.8 \
    apache-airflow-providers-standard psycopg2 asyncpg "sqlalchemy<2.1" || { rm -rf build-airflow; exit 1; }
}

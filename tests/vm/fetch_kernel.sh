#!/usr/bin/env bash
# fetch_kernel.sh FOLDER [PACKAGE] saves the distribution's kernel as FOLDER/vmlinuz, and the modules
# of Soft-RoCE in FOLDER/modules, numbered in the order that they load. PACKAGE is a kernel's
# metapackage, such as linux-image-6.12-amd64. It installs nothing and needs no root.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

target=$(realpath --canonicalize-missing "$1")
mkdir -p "${target%/*}"
# Beside the target, so that the last step is a rename and nobody sees half a kernel.
work=$(mktemp -d "$target.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

# The system's package lists may be absent, or name a kernel that has since been withdrawn.
mkdir -p lists/partial kept/modules
apt=(-qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
apt-get "${apt[@]}" update

# Debian's and Ubuntu's names for the newest kernel.
for newest in ${2:-linux-image-amd64 linux-image-generic}; do
    needs=$(apt-cache "${apt[@]}" depends "$newest" 2>/dev/null | grep Depends:) || true
    package=$(grep -Eo -m 1 'linux-image-[0-9]\S+' <<<"$needs") || true
    [[ -z $package ]] || break
done

echo "Fetching ${package:?apt knows of no kernel}"
# Ubuntu keeps the modules in packages of their own.
needs+=$(apt-cache "${apt[@]}" depends "$package" | grep Depends:)
mapfile -t apart < <(grep -Eo 'linux-modules-(extra-)?[0-9]\S+' <<<"$needs" | sort -u)
apt-get "${apt[@]}" download "$package" "${apart[@]}"
for archive in ./*.deb; do
    dpkg-deb --fsys-tarfile "$archive" |
        tar --extract --one-top-level=tree --exclude={gpu,media,sound,wireless,ethernet,fs,scsi}
done
mv tree/boot/vmlinuz-* kept/vmlinuz

# An emulated processor takes seconds to unpack a kernel, and QEMU can boot one that is unpacked
# already, if it has an entry point for PVH. The boot header says where the packed kernel lies.
header_field() { od --address-radix=n --format="u$2" --skip-bytes="$1" --read-bytes="$2" kept/vmlinuz; }
start=$((($(header_field 0x1f1 1) + 1) * 512 + $(header_field 0x248 4)))
dd if=kept/vmlinuz of=packed bs=1M iflag=skip_bytes,count_bytes status=none \
    skip="$start" count=$(($(header_field 0x24c 4) - 4)) # the last four bytes are its size
if { xz --decompress <packed >unpacked || zstd --decompress <packed >unpacked; } 2>/dev/null &&
    [[ $(readelf --notes unpacked) =~ Xen[^$'\n']*(0x00000012|PHYS32_ENTRY) ]]; then
    mv unpacked kept/vmlinuz
fi

# Keeps a module after those that it needs. One that is not found may be built in.
kept=100
keep_module() {
    local file needed
    file=$(find tree -name "${1//[-_]/[-_]}.ko*" -print -quit)
    [[ -n $file ]] || return 0
    for needed in $(modinfo --field depends "$work/$file" | tr , ' '); do
        keep_module "$needed"
    done
    case $file in
    *.xz) xz --decompress "$file" ;;
    *.zst) zstd --decompress --quiet --rm "$file" ;;
    esac
    mv "${file%.ko*}.ko" "kept/modules/$((kept++))-$1.ko"
}
for module in dummy crc32_generic rdma_rxe; do
    keep_module "$module"
done

mv --no-target-directory kept "$target" || [[ -s $target/vmlinuz ]] # another may have come first

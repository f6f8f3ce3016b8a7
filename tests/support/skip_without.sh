#!/usr/bin/env bash
# skip_without.sh WHAT ends a test that lacks it: as skipped, but with CI=true as failed.
if [[ ${CI:-} == true ]]; then
    echo "CI may not skip a test: this needs $1" >&2
    exit 1
fi
echo "skipped: this needs $1" >&2
exit 77

#!/usr/bin/env bash
# The first release's recipe, kept for the jobs that call it. New jobs run `census gate`.
# Usage, in the project's folder: gate.sh BASE [probe|report] [CENSUS_FLAGS...]
exec census gate --base "${1:?the commit to compare with}" --mode "${2:-probe}" --yes "${@:3}"

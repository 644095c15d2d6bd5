#!/bin/bash
# The energies of a long trajectory, shared out among the tasks of one job:
#   sbatch rescore.sbatch SYSTEM COORDS energies.csv [OPTION]...
# For GPUs, add --gpus-per-task=1 before the script's name. docs/clusters.md explains the rest.
#SBATCH --job-name=rescore
#SBATCH --ntasks=4
#SBATCH --time=1:00:00
set -euo pipefail

system=$1 coords=$2 result=$3
shift 3
parts=$result.$SLURM_JOB_ID
mkdir "$parts"

# Each task prints to a file of its own, numbered so that * lists them in order. Messages must not go there too.
srun --kill-on-bad-exit --output="$parts/%6t.csv" --error="$parts/%6t.log" \
    erg eval "$system" "$coords" --csv --shard slurm "$@" || failed=$?
cat "$parts"/*.log >&2
[ -z "${failed-}" ] || exit "$failed"

cat "$parts"/*.csv >"$result"
rm -r "$parts"

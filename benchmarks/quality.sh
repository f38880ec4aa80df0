#!/usr/bin/env bash
# Trains and scores one row of docs/benchmarks.md.
#   benchmarks/quality.sh DIR TRAIN TEST [flags of dialog-copy train]
set -euo pipefail
folder=$1 train=$2 test=$3
shift 3
/usr/bin/time -f "Training took %E and at most %M kB." \
    dialog-copy train "$train" --output "$folder" "$@"
dialog-copy evaluate "$folder" "$test" --predictions "$folder.predictions.jsonl"
dialog-copy evaluate "$folder" "$test" --decoded

#!/usr/bin/env bash
# Scores a model on a new topic: as it is, after `cases add`, and after `train --from`.
#   benchmarks/new_topic.sh MODEL NEW_CASES NEW_TEST OLD_TEST
set -euo pipefail
model=$1 cases=$2 new_test=$3 old_test=$4
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

dialog-copy evaluate --decoded "$model" "$new_test"
cp -r "$model" "$scratch/added"
time dialog-copy cases add "$scratch/added" "$cases"
dialog-copy evaluate --decoded "$scratch/added" "$new_test"
time dialog-copy train "$cases" --from "$model" --output "$scratch/trained" --max-minutes 2
dialog-copy evaluate --decoded "$scratch/trained" "$new_test"
dialog-copy evaluate --decoded "$scratch/trained" "$old_test"

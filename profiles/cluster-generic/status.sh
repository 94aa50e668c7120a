#!/bin/sh
# Prints running, success or failed for a job's number.
if ! state=$(squeue --noheader --states=all --format=%T --jobs="${1%%;*}" 2>&1); then
  case "$state" in
  *"Invalid job id"*) state=FORGOTTEN ;; # a retry skips whatever it finished
  *) state=PENDING ;;                    # the controller did not answer; ask again later
  esac
fi
case "$state" in
COMPLETED) echo success ;;
PENDING | CONFIGURING | RUNNING | COMPLETING | SUSPENDED | REQUEUED | RESIZING) echo running ;;
*) echo failed ;;
esac

# A backfill has done its first slot, is in its second, and has not begun its third.
schedule: "@yearly"
tasks:
  work:
    run: |
      if [[ $DAGWARD_INTERVAL_END == 2021* ]]; then gate backfill; fi
      echo "${DAGWARD_INTERVAL_END:0:4}" >> "$BOX/years"

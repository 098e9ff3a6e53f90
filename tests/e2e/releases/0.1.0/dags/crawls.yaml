# One run is in the middle of `crawl`, with a cursor that waits for it, and a second run is queued.
tasks:
  list:
    cursor: {initial: "0", order: number}
    run: echo "cursor=$((DAGWARD_CURSOR + 1))" >> "$DAGWARD_OUTPUT"
  crawl:
    needs: list
    cursor: {initial: "0", order: number}
    run: |
      echo "$DAGWARD_RUN" >> "$BOX/crawls"
      echo "before the upgrade"
      echo "checkpoint=$((DAGWARD_CURSOR + 50))" >> "$DAGWARD_OUTPUT"
      gate crawl
      echo "after the upgrade"
      echo pages=100 >> "$DAGWARD_OUTPUT"
      echo "cursor=$((DAGWARD_CURSOR + 100))" >> "$DAGWARD_OUTPUT"
  report:
    needs: crawl
    env:
      PAGES: ${{ tasks.crawl.pages }}
    run: echo "$PAGES pages, reported under $(readlink "/proc/$PPID/exe")"

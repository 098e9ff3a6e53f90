# One run succeeds. The next fails after its fetch, and leaves a file, a held-back cursor and an incident.
params:
  table: gems
tasks:
  fetch:
    cursor: {initial: "0", order: number}
    expect:
      rows: {min: 1, max_drop: 50%}
    run: |
      echo "$PARAM_TABLE after $DAGWARD_CURSOR" | tee "$DAGWARD_RUN_DIR/rows"
      echo rows=10 >> "$DAGWARD_OUTPUT"
      echo "cursor=$((DAGWARD_CURSOR + 10))" >> "$DAGWARD_OUTPUT"
  load:
    needs: fetch
    run: |
      if [ ! -e "$BOX/warehouse" ]; then echo "error: the warehouse is away"; exit 1; fi
      cat "$DAGWARD_RUN_DIR/rows" >> "$BOX/warehouse"

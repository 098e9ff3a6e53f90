# An incremental collector. Its feed is made up on the spot, so that it works offline: event N happens at second N.
#   dagward trigger collector --wait
#   dagward cursor history collector
name: Event collector
description: Fetches the events since its cursor, and appends them to a file.
schedule: every 1m

defaults:
  timeout: 1m
  retries: 2
  retry_delay: 5s

tasks:
  fetch:
    # The cursor moves only once `load` has succeeded too. If that fails, the next run fetches the same events again.
    cursor: {order: number, changes_within: 1h}
    # An exit with 0 is not enough: it must say how many rows it got.
    expect:
      rows: {min: 0}
    run: |
      newest=$(date +%s)
      last=${DAGWARD_CURSOR:-$((newest - 60))}
      seq "$((last + 1))" "$newest" | sed 's/.*/{"event": &}/' > "$DAGWARD_RUN_DIR/events.jsonl"
      echo "rows=$(wc -l < "$DAGWARD_RUN_DIR/events.jsonl")" >> "$DAGWARD_OUTPUT"
      echo "cursor=$newest" >> "$DAGWARD_OUTPUT"

  load:
    needs: fetch
    # Like an upsert, this is safe to repeat. The example keeps only the last thousand events.
    run: |
      table="$DAGWARD_HOME/example-events.jsonl"
      touch "$table"
      sort -u "$table" "$DAGWARD_RUN_DIR/events.jsonl" | tail -n 1000 > "$table.new"
      mv "$table.new" "$table"
      echo "$table has $(wc -l < "$table") events"

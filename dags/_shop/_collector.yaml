# What the collectors share. Each of them says which export it takes.
schedule: "@daily"
timezone: Asia/Seoul
tasks:
  load:
    run: |
      day=${DAGWARD_INTERVAL_START:0:10}
      install -D -m 644 ~/shop/exports/"$EXPORT-$day".csv ~/shop/"$EXPORT/$day".csv
      echo "rows=$(wc -l < ~/shop/"$EXPORT/$day".csv)" >> "$DAGWARD_OUTPUT"
    expect: {rows: {min: 1}}

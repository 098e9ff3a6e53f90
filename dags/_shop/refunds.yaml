description: Takes one day's refunds from the shop's exports.
schedule: "@daily"
timezone: Asia/Seoul
tasks:
  load:
    run: |
      day=${DAGWARD_INTERVAL_START:0:10}
      install -D -m 644 ~/shop/exports/refunds-"$day".csv ~/shop/refunds/"$day".csv
      echo "rows=$(wc -l < ~/shop/refunds/"$day".csv)" >> "$DAGWARD_OUTPUT"
    expect: {rows: {min: 1}}

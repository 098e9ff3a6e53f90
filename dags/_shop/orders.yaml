description: Takes one day's orders from the shop's exports.
schedule: "@daily"
timezone: Asia/Seoul
tasks:
  load:
    run: |
      day=${DAGWARD_INTERVAL_START:0:10}
      install -D -m 644 ~/shop/exports/orders-"$day".csv ~/shop/orders/"$day".csv
      echo "rows=$(wc -l < ~/shop/orders/"$day".csv)" >> "$DAGWARD_OUTPUT"
    expect: {rows: {min: 1}}

description: Takes one day's visits from the shop's exports.
schedule: "@daily"
timezone: Asia/Seoul
tasks:
  load:
    run: |
      day=${DAGWARD_INTERVAL_START:0:10}
      install -D -m 644 ~/shop/exports/visits-"$day".csv ~/shop/visits/"$day".csv
      echo "rows=$(wc -l < ~/shop/visits/"$day".csv)" >> "$DAGWARD_OUTPUT"
    expect: {rows: {min: 1}}

extends: _collector.yaml
description: Takes one day's visits from the shop's exports.
env: {EXPORT: visits}
tasks:
  load:
    expect: {rows: {max_drop: 50%}}

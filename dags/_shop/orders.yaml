extends: _collector.yaml
description: Takes one day's orders from the shop's exports.
env: {EXPORT: orders}

extends: _collector.yaml
description: Takes one day's refunds from the shop's exports.
env: {EXPORT: refunds}

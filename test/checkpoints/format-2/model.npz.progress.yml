# crc32 9bfca106 of the lines below. To edit them, delete this line.
checkpoint-format: 2
checksums:
  model:
    bytes: 12018
    crc32: db2757e9
  optimizer:
    bytes: 50506
    crc32: 3c6300e6
epochs: 2
batches: 6
batches-epoch: 2
samples: 4
labels-total: 46
prev-labels-total: 38
prev-batches: 5
prev-epochs: 2
stalled: 0
stalled-max: 0
validator: ""
validators: {}
reset: false
eta: 0.02
eta-factor: 1
warmup-start: 0u
cost-sum: 0
cost-count: 0
disp-updates: 0
disp-samples: 0
disp-words: 0
gradient-norm-avg: 1.30194966295719
gradient-norm-var: 0.252567972668429
log-gradient-norm-avg: 0.2051602137817663
log-gradient-norm-var: 0.10475995410531791
seed-batch: ""
seed-corpus: ""
seed: 1
position: p1.8.8.180.299252545.1786075641.2.2.eJxjBgAABAAE
validation-due: false
validated-at: 0
validation-basis: {}

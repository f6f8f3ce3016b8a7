dataset: ../1-training/graph
device: cpu
loader: {fanout: [3, 2], batch_size: 8}
train: {hidden: 6, batch_norm: true, dropout: 0.1, lr: 0.05, epochs: 5, checkpoint: norm.ckpt,
        checkpoint_every: 2, resume: true}

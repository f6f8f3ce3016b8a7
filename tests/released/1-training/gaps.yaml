dataset: graph
device: cpu
loader: {fanout: [3, 2], batch_size: 8}
train: {model: gat, hidden: 4, heads: 2, dropout: 0.1, lr: 0.05, epochs: 5, checkpoint: gaps.ckpt,
        checkpoint_every: 2, resume: true}

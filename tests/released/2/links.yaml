dataset: ../1-training/graph
device: cpu
loader: {links: train, fanout: [3, 2], batch_size: 32}
train: {model: gcn, hidden: 6, batch_norm: true, dropout: 0.1, lr: 0.05, epochs: 5, patience: 0,
        checkpoint: links.ckpt, checkpoint_every: 2, resume: true}

format: perch-dataset
version: 1
parts: 1
nodes:
  - type: "node"
    count: 60
    tables:
      "x": {file: "node/tables/x.npy", dtype: f32, shape: [60, 3], xxh3: "014bc8351cd14545"}
      "y": {file: "node/tables/y.npy", dtype: i64, shape: [60], xxh3: "f6e8b0dd25931925"}
    splits:
      "train": {file: "node/splits/train.npy", dtype: i64, shape: [48], xxh3: "c6f7134152800f16"}
      "valid": {file: "node/splits/valid.npy", dtype: i64, shape: [6], xxh3: "721c08c46afaf081"}
      "test": {file: "node/splits/test.npy", dtype: i64, shape: [6], xxh3: "80cb872e0829850e"}
edges:
  - type: "edge"
    from: "node"
    to: "node"
    count: 441
    id_count: 240
    max_degree: 12
    "offsets": {file: "edge/lists/offsets.npy", dtype: i64, shape: [61], xxh3: "d648ce1d1169a51f"}
    "sources": {file: "edge/lists/sources.npy", dtype: u32, shape: [441], xxh3: "86d6505f1aa47fa8"}
    "ids": {file: "edge/lists/ids.npy", dtype: u32, shape: [441], xxh3: "8edbaacfd7655cef"}
    "ascending": {file: "edge/lists/ascending.npy", dtype: u8, shape: [30], xxh3: "29c07a7c0c6feb4e"}
xxh3: "adc8356e8999f714"

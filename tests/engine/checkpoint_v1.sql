-- A thread saved in format version 1. Never regenerate it: a new format gets a new sample.
BEGIN TRANSACTION;
CREATE TABLE stepstorm_checkpoints (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL, checkpoint_id TEXT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id)
);
INSERT INTO "stepstorm_checkpoints" VALUES('t','','0000000001-004440a150311242','[{"v":1,"id":"0000000001-004440a150311242","ts":1798234020.8330584,"channel_values":{"log":[]},"next":[],"ran":[],"sends":[{"$":"Send","v":["__start__",{"log":[{"$":"tuple","v":[1,{"$":"bytes","v":"Mg=="}]}]},null]}]},{"source":"input","step":-1},null]');
INSERT INTO "stepstorm_checkpoints" VALUES('t','','0000000002-004440a150311242','[{"v":1,"id":"0000000002-004440a150311242","ts":1798234020.8339767,"channel_values":{"log":[{"$":"tuple","v":[1,{"$":"bytes","v":"Mg=="}]}]},"next":["done","n"],"ran":["__start__"]},{"source":"loop","step":0},"0000000001-004440a150311242"]');
CREATE TABLE stepstorm_writes (
    thread_id TEXT NOT NULL, checkpoint_ns TEXT NOT NULL, checkpoint_id TEXT NOT NULL,
    task_id TEXT NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id)
);
INSERT INTO "stepstorm_writes" VALUES('t','','0000000002-004440a150311242','0000000002-004440a150311242.done','[["log",["done"]]]');
INSERT INTO "stepstorm_writes" VALUES('t','','0000000002-004440a150311242','0000000002-004440a150311242.n','[["__error__",{"$":"exception","v":{"classes":["builtins:OSError","builtins:Exception","builtins:BaseException"],"message":"[Errno 5] io","args":[5,"io"],"fields":[["errno",5],["strerror","io"]]}}]]');
INSERT INTO "stepstorm_writes" VALUES('t','','0000000002-004440a150311242','d201ac6886b05037df3d503389ba8f0b','[["__interrupt__",{"$":"tuple","v":[{"$":"dataclass","class":"Interrupt","v":{"value":"refund?","id":"7be54f80eef32575e0c92cd74e0f7556"}}]}]]');
COMMIT;

-- token: sgt_vdq8x1pbh5hxpdnrq00a8qv25pxmf9bc6stgxgwy
-- revoked: sgt_ewv3gsg4bsp052qe36j5xbgn2v30apwk2h9b5t92
-- head: 26:b8fd8dfd13012af1f2f13614ab3022dbc300236d7db3b61c2ffca0073870a99a
-- written: 1798909557
SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA seamgate;
CREATE TABLE seamgate.calls (
    run bytea NOT NULL,
    id bytea NOT NULL,
    open bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE seamgate.charges (
    counter bytea NOT NULL,
    "time" bigint NOT NULL,
    id bytea NOT NULL,
    amount text NOT NULL
);
CREATE TABLE seamgate.format (
    number bigint NOT NULL
);
CREATE TABLE seamgate.notes (
    scope bytea NOT NULL,
    topic bigint NOT NULL,
    key bytea NOT NULL,
    body text NOT NULL,
    name bytea NOT NULL
);
CREATE TABLE seamgate.openings (
    ticket bytea NOT NULL,
    record bigint NOT NULL
);
CREATE TABLE seamgate.records (
    seq bigint NOT NULL,
    "time" bigint NOT NULL,
    run bytea NOT NULL,
    body text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL
);
CREATE TABLE seamgate.runs (
    id bytea NOT NULL,
    number bigint NOT NULL,
    actor bytea,
    body text NOT NULL
)
WITH (fillfactor='80');
ALTER TABLE seamgate.runs ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME seamgate.runs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE seamgate.tickets (
    number bigint NOT NULL,
    id bytea NOT NULL,
    live bytea,
    digest bytea NOT NULL,
    run bytea NOT NULL,
    actor bytea,
    open_until bigint,
    body text NOT NULL
);
ALTER TABLE seamgate.tickets ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME seamgate.tickets_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE seamgate.unsealed (
    id bigint NOT NULL,
    "time" bigint NOT NULL,
    run bytea NOT NULL,
    body text NOT NULL,
    opens bytea
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', vacuum_truncate='false');
ALTER TABLE seamgate.unsealed ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME seamgate.unsealed_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO seamgate.calls VALUES ('\x7370656e74', '\x7731', 0, '{"id":"w1","status":"done","execution_id":"x_nd6kt2ndr4hhaehx","tool":"wire","arguments":[["amount","3dd2742482dd595805be6b9cd9888bd7"]],"time":"2027-01-02T17:05:56.607996191Z","step":2,"is_final":true,"outcome":{"wired":600}}');
INSERT INTO seamgate.calls VALUES ('\x70616964', '\x6331', 0, '{"id":"c1","status":"done","execution_id":"x_vnwp078pm2pmaab5","tool":"refund","arguments":[["order","037e17055acd47584bfbff91618bb399"]],"time":"2027-01-02T17:05:56.666570015Z","step":1,"once":["4eca2a0bbc4a6e92f7511616bcc3c595"],"is_final":true,"outcome":{"refund":"re_1"}}');
INSERT INTO seamgate.calls VALUES ('\x756e7265706f72746564', '\x6331', 1, '{"id":"c1","status":"pending","execution_id":"x_h4pzpp9mawvrvv8q","tool":"refund","arguments":[["order","74c455f646f56d8f71ab14aee8543752"]],"time":"2027-01-02T17:05:56.723510355Z","step":1,"once":["fa732935f5bb330fa3c46f7f0135264f"],"is_final":true,"outcome":null}');
INSERT INTO seamgate.calls VALUES ('\x6372656469746564', '\x6331', 0, '{"id":"c1","status":"done","execution_id":"x_bfj39pdr0kxehx15","tool":"credit","arguments":[["amount","a26308e8aaccad28eded238b74af8c2e"]],"time":"2027-01-02T17:05:56.75267868Z","step":1,"charges":[["8137462e9afa12af8e2b1a21783f9347","40.1"]],"outcome":null}');
INSERT INTO seamgate.calls VALUES ('\x6372656469746564', '\x6332', 0, '{"id":"c2","status":"done","execution_id":"x_fk2msprd1n09z9th","tool":"credit","arguments":[["amount","3629c8677c6d99af1a1227494f425b2a"]],"time":"2027-01-02T17:05:56.810310417Z","step":2,"charges":[["8137462e9afa12af8e2b1a21783f9347","30.2"]],"outcome":null}');
INSERT INTO seamgate.calls VALUES ('\x6c6f6f70696e67', '\x6331', 0, '{"id":"c1","status":"done","execution_id":"x_pgjvf92m4402jyy2","tool":"poll","time":"2027-01-02T17:05:56.868581272Z","step":1,"charges":[["7094f80fc2006ebb836f03667727a9b3","1"]],"outcome":null}');
INSERT INTO seamgate.calls VALUES ('\x7461696e746564', '\x6331', 0, '{"id":"c1","status":"done","execution_id":"x_nwjv63xesggkpgv5","tool":"inbox","time":"2027-01-02T17:05:56.955189584Z","step":1,"outcome":null}');
INSERT INTO seamgate.charges VALUES ('\x3831333734363265396166613132616638653262316132313738336639333437', 1798909556752, '\x785f62666a3339706472306b786568783135', '40.1');
INSERT INTO seamgate.charges VALUES ('\x3831333734363265396166613132616638653262316132313738336639333437', 1798909556810, '\x785f666b326d73707264316e30397a397468', '30.2');
INSERT INTO seamgate.charges VALUES ('\x3730393466383066633230303665626238333666303336363737323761396233', 1798909556868, '\x785f70676a766639326d343430326a797932', '1');
INSERT INTO seamgate.format VALUES (1);
INSERT INTO seamgate.notes VALUES ('\x617070726f766564', 8, '\x745f676563636b656a67', '{"step":1,"tool":"wire","rule":"wires","ticket":"t_gecckejg"}', '\x745f676563636b656a67');
INSERT INTO seamgate.notes VALUES ('\x72656a6563746564', 8, '\x745f7a6e326476327472', '{"step":1,"tool":"wire","rule":"wires","ticket":"t_zn2dv2tr"}', '\x745f7a6e326476327472');
INSERT INTO seamgate.notes VALUES ('\x6f70656e', 8, '\x745f7a30796133336536', '{"step":1,"tool":"wire","rule":"wires","ticket":"t_z0ya33e6"}', '\x745f7a30796133336536');
INSERT INTO seamgate.notes VALUES ('\x', 2, '\x3465636132613062626334613665393266373531313631366263633363353935', '["paid","c1"]', '\x3465636132613062626334613665393266373531313631366263633363353935');
INSERT INTO seamgate.notes VALUES ('\x', 2, '\x6661373332393335663562623333306661336334366637663031333532363466', '["unreported","c1"]', '\x6661373332393335663562623333306661336334366637663031333532363466');
INSERT INTO seamgate.notes VALUES ('\x3831333734363265396166613132616638653262316132313738336639333437', 3, '\x', '{"edge":-9223372036854775808,"sum":"70.3"}', '\x');
INSERT INTO seamgate.notes VALUES ('\x3730393466383066633230303665626238333666303336363737323761396233', 3, '\x', '{"edge":-9223372036854775808,"sum":"1"}', '\x');
INSERT INTO seamgate.notes VALUES ('\x6c6f6f70696e67', 8, '\x32', '{"step":2,"tool":"poll","rule":"loop","ticket":null}', '\x32');
INSERT INTO seamgate.notes VALUES ('\x7361766564', 4, '\x', '{"notes":["é"],"step":7}', '\x');
INSERT INTO seamgate.notes VALUES ('\x', 1, '\x726f677565', '{"actor":"rogue","by":"dana","at":"2027-01-02T17:05:57.02525157Z"}', '\x726f677565');
INSERT INTO seamgate.notes VALUES ('\x', 9, '\x6d63705f5f63726d5f5f66696e64', '{"tool":"mcp__crm__find","pinned":{"description":"Finds","inputSchema":{"type":"object"},"name":"find"},"offered":null}', '\x6d63705f5f63726d5f5f66696e64');
INSERT INTO seamgate.notes VALUES ('\x', 10, '\x35383162336465303564326631353365343535393865626437643939623632623163343834613164326230666163663664653534643363623464353062336566', '{"digest":"581b3de05d2f153e45598ebd7d99b62b1c484a1d2b0facf6de54d3cb4d50b3ef","from":null,"token":{"id":"k_g2jn5v85","name":"bot","role":"actor","created_at":"2027-01-02T17:05:57.105332472Z","expires_at":null}}', '\x35383162336465303564326631353365343535393865626437643939623632623163343834613164326230666163663664653534643363623464353062336566');
INSERT INTO seamgate.notes VALUES ('\x7265766973696f6e', 10, '\x', '"agsgxrvwf8nnybqm7a4a"', '\x');
INSERT INTO seamgate.openings VALUES ('\x745f676563636b656a67', 1);
INSERT INTO seamgate.openings VALUES ('\x745f7a6e326476327472', 3);
INSERT INTO seamgate.openings VALUES ('\x745f7a30796133336536', 5);
INSERT INTO seamgate.openings VALUES ('\x745f7462336d79786762', 6);
INSERT INTO seamgate.records VALUES (1, 1798909556389, '\x617070726f766564', '{"event":"before_action","run":"approved","call":"w1","actor":"bot","tool":"wire","args":{"amount":600},"decision":"ask","code":"rule","rule":"wires","input":"wire","reason":"The policy wants a person to agree to this first. [seamgate rule wires, on: wire] Ticket t_gecckejg is open for dana or lee; retry the same call once it is approved.","execution_id":null,"ticket":"t_gecckejg","fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"asked":{"rule":"wires","opened":"2027-01-02T17:05:56.389489442Z","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}}},"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]]},"micros":36120,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x39be3042b8540859d3ec5071a329eb13c3362ca311b508ba9ddc036f47f2b714');
INSERT INTO seamgate.records VALUES (2, 1798909556418, '\x617070726f766564', '{"event":"ticket_approved","run":"approved","call":null,"actor":"dana","tool":"wire","args":null,"text":"Checked the invoice","decision":"allow","code":"approved","rule":"wires","input":null,"reason":null,"execution_id":null,"ticket":"t_gecckejg","fault":null,"policy":null,"asked":{"rule":"wires","opened":"2027-01-02T17:05:56.389489442Z","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}}}}', '\xc3687513c748f467be134eeb204840a2e0b31552d3182ac5d5984a5d8b7f3731');
INSERT INTO seamgate.records VALUES (3, 1798909556452, '\x72656a6563746564', '{"event":"before_action","run":"rejected","call":"w1","actor":"bot","tool":"wire","args":{"amount":600},"decision":"ask","code":"rule","rule":"wires","input":"wire","reason":"The policy wants a person to agree to this first. [seamgate rule wires, on: wire] Ticket t_zn2dv2tr is open for dana or lee; retry the same call once it is approved.","execution_id":null,"ticket":"t_zn2dv2tr","fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"asked":{"rule":"wires","opened":"2027-01-02T17:05:56.452399056Z","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}}},"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]]},"micros":17157,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xa11b25dfc6d0d6655c3b4c192db4ce765c6bdd0c0d94ea9103f511460980f2e6');
INSERT INTO seamgate.records VALUES (4, 1798909556480, '\x72656a6563746564', '{"event":"ticket_rejected","run":"rejected","call":null,"actor":"dana","tool":"wire","args":null,"text":"Offer a voucher","decision":"deny","code":"rejected","rule":"wires","input":null,"reason":null,"execution_id":null,"ticket":"t_zn2dv2tr","fault":null,"policy":null,"asked":{"rule":"wires","opened":"2027-01-02T17:05:56.452399056Z","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}}}}', '\x87cd30f7f2d978584cedc1990452caecf4a0c11b7b03315e1249601feab41c7c');
INSERT INTO seamgate.records VALUES (5, 1798909556513, '\x6f70656e', '{"event":"before_action","run":"open","call":"w1","actor":"bot","tool":"wire","args":{"amount":600},"decision":"ask","code":"rule","rule":"wires","input":"wire","reason":"The policy wants a person to agree to this first. [seamgate rule wires, on: wire] Ticket t_z0ya33e6 is open for dana or lee; retry the same call once it is approved.","execution_id":null,"ticket":"t_z0ya33e6","fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"asked":{"rule":"wires","opened":"2027-01-02T17:05:56.513647454Z","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}}},"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]]},"micros":16841,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x350d4315299f419d80a5d06c02128bc9959ea9f71f4ca43c1dbe1450c34ec744');
INSERT INTO seamgate.records VALUES (6, 1798909556546, '\x7370656e74', '{"event":"before_action","run":"spent","call":"w1","actor":"bot","tool":"wire","args":{"amount":600},"decision":"ask","code":"rule","rule":"wires","input":"wire","reason":"The policy wants a person to agree to this first. [seamgate rule wires, on: wire] Ticket t_tb3myxgb is open for dana or lee; retry the same call once it is approved.","execution_id":null,"ticket":"t_tb3myxgb","fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"asked":{"rule":"wires","opened":"2027-01-02T17:05:56.546292648Z","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}}},"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]]},"micros":16817,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xa4c98a703088b810990db62066df8e75482b6b450c3483881a367519ce38b57e');
INSERT INTO seamgate.records VALUES (7, 1798909556576, '\x7370656e74', '{"event":"ticket_approved","run":"spent","call":null,"actor":"dana","tool":"wire","args":null,"decision":"allow","code":"approved","rule":"wires","input":null,"reason":null,"execution_id":null,"ticket":"t_tb3myxgb","fault":null,"policy":null,"asked":{"rule":"wires","opened":"2027-01-02T17:05:56.546292648Z","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}}}}', '\x4dfc490f9457d1fbc3f1cbc6ee02b06bd625b7b1db06f7a2c3a14b389832884e');
INSERT INTO seamgate.records VALUES (8, 1798909556607, '\x7370656e74', '{"event":"before_action","run":"spent","call":"w1","actor":"bot","tool":"wire","args":{"amount":600},"decision":"allow","code":"approved","rule":"wires","input":"wire","reason":"dana approved this.","execution_id":"x_nd6kt2ndr4hhaehx","ticket":"t_tb3myxgb","fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":2,"usage":{"run":[1,0,1,"0"],"ceilings":[12968722,[0,0,0,"0"]]},"said":{"decision":"ask","code":"rule","rule":"wires"},"micros":16770,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x1b8dd6ce32383a98feba9840bd8e9e76480a6c4d3ed7082a33342eb688846256');
INSERT INTO seamgate.records VALUES (9, 1798909556638, '\x7370656e74', '{"event":"after_action","run":"spent","call":"w1","actor":"bot","tool":"wire","args":{"amount":600},"result":{"wired":600},"decision":"allow","code":"default","rule":null,"input":null,"reason":null,"execution_id":"x_nd6kt2ndr4hhaehx","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":2,"usage":{"run":[2,1,0,"0"]},"micros":14061,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xfef19cbad1de64a23672ca03d813d3652c905617d59e47796746028bc5f5bc41');
INSERT INTO seamgate.records VALUES (10, 1798909556666, '\x70616964', '{"event":"before_action","run":"paid","call":"c1","actor":"bot","tool":"refund","args":{"order":"A-1"},"decision":"allow","code":"rule","rule":"refund","input":null,"reason":null,"execution_id":"x_vnwp078pm2pmaab5","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]]},"micros":14526,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x35a0184755458999181bd484ca8ac8c13168f6c0a94aa8fc26216cb29d0eaed0');
INSERT INTO seamgate.records VALUES (11, 1798909556695, '\x70616964', '{"event":"after_action","run":"paid","call":"c1","actor":"bot","tool":"refund","args":{"order":"A-1"},"result":{"refund":"re_1"},"decision":"allow","code":"default","rule":null,"input":null,"reason":null,"execution_id":"x_vnwp078pm2pmaab5","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[1,1,0,"0"]},"micros":14154,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xf15f47253ed10807078f8f8bdfa4b15582fac01cd1c75e8b54cac2594ec11228');
INSERT INTO seamgate.records VALUES (12, 1798909556723, '\x756e7265706f72746564', '{"event":"before_action","run":"unreported","call":"c1","actor":"bot","tool":"refund","args":{"order":"A-2"},"decision":"allow","code":"rule","rule":"refund","input":null,"reason":null,"execution_id":"x_h4pzpp9mawvrvv8q","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]]},"micros":15050,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xf2eb002cb2c191990bba16048393c70df687565f7cb74e17f459c43c7e1c9ac4');
INSERT INTO seamgate.records VALUES (13, 1798909556752, '\x6372656469746564', '{"event":"before_action","run":"credited","call":"c1","actor":"bot","tool":"credit","args":{"amount":40.1},"decision":"allow","code":"tier","rule":null,"input":null,"reason":null,"execution_id":"x_bfj39pdr0kxehx15","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]],"tolls":[{"counter":1754002315941370,"window":86400000,"amount":"40.1","used":"0"}]},"micros":15950,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x68708b5a54e8a543d3200129bee4500d84a13cbb2d711307bf9b14f933931b93');
INSERT INTO seamgate.records VALUES (14, 1798909556781, '\x6372656469746564', '{"event":"after_action","run":"credited","call":"c1","actor":"bot","tool":"credit","args":{"amount":40.1},"result":true,"decision":"allow","code":"default","rule":null,"input":null,"reason":null,"execution_id":"x_bfj39pdr0kxehx15","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[1,1,0,"0"]},"micros":13790,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xa480a7d798d4d14e7cb14c80686648ba17db517bb38496d151ea45085ce6dab2');
INSERT INTO seamgate.records VALUES (15, 1798909556810, '\x6372656469746564', '{"event":"before_action","run":"credited","call":"c2","actor":"bot","tool":"credit","args":{"amount":30.2},"decision":"allow","code":"tier","rule":null,"input":null,"reason":null,"execution_id":"x_fk2msprd1n09z9th","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":2,"usage":{"run":[1,1,0,"0"],"ceilings":[12968722,[1,0,58,"0"]],"tolls":[{"counter":1754002315941370,"window":86400000,"amount":"30.2","used":"40.1"}]},"micros":15216,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x46b3071a663128c52a29d70bcccafcb17870340e03f50b88940324bdf6783f54');
INSERT INTO seamgate.records VALUES (16, 1798909556838, '\x6372656469746564', '{"event":"after_action","run":"credited","call":"c2","actor":"bot","tool":"credit","args":{"amount":30.2},"result":true,"decision":"allow","code":"default","rule":null,"input":null,"reason":null,"execution_id":"x_fk2msprd1n09z9th","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":2,"usage":{"run":[2,2,0,"0"]},"micros":13723,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x2c58dc0f6bfd858ffa869310a8ede7a70e2f60a62f3778717a9b945c145500c9');
INSERT INTO seamgate.records VALUES (17, 1798909556868, '\x6c6f6f70696e67', '{"event":"before_action","run":"looping","call":"c1","actor":"bot","tool":"poll","args":{},"decision":"allow","code":"tier","rule":null,"input":null,"reason":null,"execution_id":"x_pgjvf92m4402jyy2","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]],"tolls":[{"counter":2147225895868284,"window":null,"amount":"1","used":"0"}]},"micros":15397,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x3aece09b4d17d39eae9f4bc2f7b938574dc2e9ac209a620735799514d76e5d5b');
INSERT INTO seamgate.records VALUES (18, 1798909556897, '\x6c6f6f70696e67', '{"event":"after_action","run":"looping","call":"c1","actor":"bot","tool":"poll","args":{},"result":true,"decision":"allow","code":"default","rule":null,"input":null,"reason":null,"execution_id":"x_pgjvf92m4402jyy2","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[1,1,0,"0"]},"micros":13490,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xf4ce1a49c0f6ad145fce30a2ce4d8876e8eecb046b38a9a79d89279e2fe52978');
INSERT INTO seamgate.records VALUES (19, 1798909556926, '\x6c6f6f70696e67', '{"event":"before_action","run":"looping","call":"c2","actor":"bot","tool":"poll","args":{},"decision":"deny","code":"limit","rule":"loop","input":"1 + 1 of 1 for \"looping\"","reason":"This would pass the limit of 1: 1 is used. [seamgate rule loop, on: 1 + 1 of 1 for \"looping\"] The run is suspended. Stop, and tell the user.","execution_id":null,"ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":2,"usage":{"run":[1,1,0,"0"],"ceilings":[12968722,[1,0,58,"0"]],"tolls":[{"counter":2147225895868284,"window":null,"amount":"1","used":"1"}]},"said":{"decision":"allow","code":"tier","rule":null},"micros":16156,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x5d9152278a7968a9a84e0d904d42509f3cad5165d31cf8117a05e20f7cad4e69');
INSERT INTO seamgate.records VALUES (20, 1798909556955, '\x7461696e746564', '{"event":"before_action","run":"tainted","call":"c1","actor":"bot","tool":"inbox","args":{},"decision":"allow","code":"tier","rule":null,"input":null,"reason":null,"execution_id":"x_nwjv63xesggkpgv5","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[0,0,0,"0"],"ceilings":[12968722,[0,0,0,"0"]]},"micros":13961,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\x68e107da3114f16910645c00291fd5186acb7fe17fc1526ccb69ff008692fb1d');
INSERT INTO seamgate.records VALUES (21, 1798909556982, '\x7461696e746564', '{"event":"after_action","run":"tainted","call":"c1","actor":"bot","tool":"inbox","args":{},"result":["Hello"],"decision":"allow","code":"default","rule":null,"input":null,"reason":null,"execution_id":"x_nwjv63xesggkpgv5","ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","step":1,"usage":{"run":[1,1,0,"0"],"gave":["untrusted"]},"micros":13973,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xa409cff50fb050698d1f7804f37432f90905b965bf9441395090970575018a1c');
INSERT INTO seamgate.records VALUES (22, 1798909557010, '\x7361766564', '{"event":"checkpoint","run":"saved","call":null,"actor":"bot","tool":null,"args":null,"state":{"notes":["é"],"step":7},"decision":"allow","code":"default","rule":null,"input":null,"reason":null,"execution_id":null,"ticket":null,"fault":null,"policy":"sha256:d4f3a1bf3af7f73dfb9ee5d4c6a2a61a5d4c4e29d30c30885c527e7afe08c3d6","usage":{"run":[0,0,0,"0"]},"micros":13656,"basis":{"cwd":"/fixture/shop","home":"/fixture"}}', '\xfbea12c92cfd30fbec0e354415cfae61ec34c7df2c0a518ccdb14952b59b9d97');
INSERT INTO seamgate.records VALUES (23, 1798909557025, '\x', '{"event":"halt","run":"","call":null,"actor":"dana","tool":null,"args":{"actor":"rogue"},"decision":"deny","code":"suspended","rule":null,"input":null,"reason":null,"execution_id":null,"ticket":null,"fault":null,"policy":null}', '\x6f8f321f9f1ddfb08d7e027ae223743dc0263c200e850a834223934ab0c250a5');
INSERT INTO seamgate.records VALUES (24, 1798909557105, '\x', '{"event":"token_created","run":"","call":null,"actor":"dana","tool":null,"args":{"id":"k_g2jn5v85","name":"bot","role":"actor"},"decision":"defer","code":"default","rule":null,"input":null,"reason":null,"execution_id":null,"ticket":null,"fault":null,"policy":null}', '\x44b6d66937b01f75966d2d073258f8eccb04f89c063283927c63c640c91d3557');
INSERT INTO seamgate.records VALUES (25, 1798909557180, '\x', '{"event":"token_created","run":"","call":null,"actor":"dana","tool":null,"args":{"id":"k_4gsjp3ch","name":"lee","role":"approver"},"decision":"defer","code":"default","rule":null,"input":null,"reason":null,"execution_id":null,"ticket":null,"fault":null,"policy":null}', '\x8e210d3c0728b1f75f9ed19f6709db5feee8821010f48ac89b6520494ef2a0ba');
INSERT INTO seamgate.records VALUES (26, 1798909557256, '\x', '{"event":"token_revoked","run":"","call":null,"actor":"dana","tool":null,"args":{"id":"k_4gsjp3ch","name":"lee","role":"approver"},"decision":"defer","code":"default","rule":null,"input":null,"reason":null,"execution_id":null,"ticket":null,"fault":null,"policy":null}', '\xb8fd8dfd13012af1f2f13614ab3022dbc300236d7db3b61c2ffca0073870a99a');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x617070726f766564', 1, '\x626f74', '{"id":"approved","state":"waiting","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.389489442Z","updated":"2027-01-02T17:05:56.389489442Z","step":1,"labels":[],"used":{"actions":0,"cost":"0","active_ms":0},"resumed_at":null,"retries":0,"refused":1,"reported":0,"blocked":true,"open_ticket":null,"idle":true,"suspended":null,"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x72656a6563746564', 2, '\x626f74', '{"id":"rejected","state":"waiting","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.452399056Z","updated":"2027-01-02T17:05:56.452399056Z","step":1,"labels":[],"used":{"actions":0,"cost":"0","active_ms":0},"resumed_at":null,"retries":0,"refused":1,"reported":0,"blocked":true,"open_ticket":null,"idle":true,"suspended":null,"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x6f70656e', 3, '\x626f74', '{"id":"open","state":"waiting_on_human","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.513647454Z","updated":"2027-01-02T17:05:56.513647454Z","step":1,"labels":[],"used":{"actions":0,"cost":"0","active_ms":0},"resumed_at":null,"retries":0,"refused":1,"reported":0,"blocked":true,"open_ticket":"t_z0ya33e6","idle":true,"suspended":null,"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x6372656469746564', 7, '\x626f74', '{"id":"credited","state":"planning","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.75267868Z","updated":"2027-01-02T17:05:56.838757759Z","step":2,"labels":[],"used":{"actions":2,"cost":"0","active_ms":86},"resumed_at":null,"retries":0,"refused":0,"reported":0,"blocked":false,"open_ticket":null,"idle":false,"suspended":null,"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x7370656e74', 4, '\x626f74', '{"id":"spent","state":"planning","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.546292648Z","updated":"2027-01-02T17:05:56.638397738Z","step":2,"labels":[],"used":{"actions":1,"cost":"0","active_ms":31},"resumed_at":null,"retries":0,"refused":0,"reported":0,"blocked":false,"open_ticket":null,"idle":false,"suspended":null,"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x70616964', 5, '\x626f74', '{"id":"paid","state":"planning","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.666570015Z","updated":"2027-01-02T17:05:56.695065868Z","step":1,"labels":[],"used":{"actions":1,"cost":"0","active_ms":29},"resumed_at":null,"retries":0,"refused":0,"reported":0,"blocked":false,"open_ticket":null,"idle":false,"suspended":null,"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x756e7265706f72746564', 6, '\x626f74', '{"id":"unreported","state":"executing","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.723510355Z","updated":"2027-01-02T17:05:56.723510355Z","step":1,"labels":[],"used":{"actions":1,"cost":"0","active_ms":0},"resumed_at":null,"retries":0,"refused":0,"reported":0,"blocked":false,"open_ticket":null,"idle":false,"suspended":null,"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x6c6f6f70696e67', 8, '\x626f74', '{"id":"looping","state":"waiting_on_human","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.868581272Z","updated":"2027-01-02T17:05:56.926072917Z","step":2,"labels":[],"used":{"actions":1,"cost":"0","active_ms":58},"resumed_at":null,"retries":1,"refused":1,"reported":0,"blocked":true,"open_ticket":null,"idle":true,"suspended":{"rule":"loop","reason":"This would pass the limit of 1: 1 is used.","cancelled":false},"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x7461696e746564', 9, '\x626f74', '{"id":"tainted","state":"planning","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:56.955189584Z","updated":"2027-01-02T17:05:56.982853708Z","step":1,"labels":["untrusted"],"used":{"actions":1,"cost":"0","active_ms":27},"resumed_at":null,"retries":0,"refused":0,"reported":0,"blocked":false,"open_ticket":null,"idle":false,"suspended":null,"noticed":null}');
INSERT INTO seamgate.runs OVERRIDING SYSTEM VALUE VALUES ('\x7361766564', 10, '\x626f74', '{"id":"saved","state":"waiting","actor":"bot","environment":null,"parent":null,"root":"/fixture/shop","project":"/fixture/shop","started":"2027-01-02T17:05:57.010344798Z","updated":"2027-01-02T17:05:57.010344798Z","step":0,"labels":[],"used":{"actions":0,"cost":"0","active_ms":0},"resumed_at":null,"retries":0,"refused":0,"reported":0,"blocked":false,"open_ticket":null,"idle":false,"suspended":null,"noticed":null}');
INSERT INTO seamgate.tickets OVERRIDING SYSTEM VALUE VALUES (1, '\x745f676563636b656a67', '\x72756e20617070726f766564', '\x3535626161643435633037353132306336313130313737376163643831643663', '\x617070726f766564', '\x626f74', NULL, '{"id":"t_gecckejg","run":"approved","step":1,"action":{"tool":"wire","version":null,"args":{"amount":600},"cwd":null,"actor":"bot","environment":null},"rule":"wires","input":"wire","reason":"The policy wants a person to agree to this first.","tier":"irreversible","effects":[],"loss":[],"copy":null,"approvers":["dana","lee"],"groups":["finance"],"local":false,"status":"approved","decided_by":"dana","decided_at":"2027-01-02T17:05:56.418682282Z","note":"Checked the invoice","opened_at":"2027-01-02T17:05:56.389489442Z","expires_at":"2027-01-09T17:05:56.389489442Z","concerns":["wires"],"digest":"55baad45c075120c61101777acd81d6c","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}},"scripts":null,"binds":"run approved","record":1}');
INSERT INTO seamgate.tickets OVERRIDING SYSTEM VALUE VALUES (3, '\x745f7a6e326476327472', '\x72756e2072656a6563746564', '\x3535626161643435633037353132306336313130313737376163643831643663', '\x72656a6563746564', '\x626f74', NULL, '{"id":"t_zn2dv2tr","run":"rejected","step":1,"action":{"tool":"wire","version":null,"args":{"amount":600},"cwd":null,"actor":"bot","environment":null},"rule":"wires","input":"wire","reason":"The policy wants a person to agree to this first.","tier":"irreversible","effects":[],"loss":[],"copy":null,"approvers":["dana","lee"],"groups":["finance"],"local":false,"status":"rejected","decided_by":"dana","decided_at":"2027-01-02T17:05:56.480711966Z","note":"Offer a voucher","opened_at":"2027-01-02T17:05:56.452399056Z","expires_at":"2027-01-09T17:05:56.452399056Z","concerns":["wires"],"digest":"55baad45c075120c61101777acd81d6c","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}},"scripts":null,"binds":"run rejected","record":3}');
INSERT INTO seamgate.tickets OVERRIDING SYSTEM VALUE VALUES (5, '\x745f7a30796133336536', '\x72756e206f70656e', '\x3535626161643435633037353132306336313130313737376163643831643663', '\x6f70656e', '\x626f74', 1799514356, '{"id":"t_z0ya33e6","run":"open","step":1,"action":{"tool":"wire","version":null,"args":{"amount":600},"cwd":null,"actor":"bot","environment":null},"rule":"wires","input":"wire","reason":"The policy wants a person to agree to this first.","tier":"irreversible","effects":[],"loss":[],"copy":null,"approvers":["dana","lee"],"groups":["finance"],"local":false,"status":"open","decided_by":null,"decided_at":null,"note":null,"opened_at":"2027-01-02T17:05:56.513647454Z","expires_at":"2027-01-09T17:05:56.513647454Z","concerns":["wires"],"digest":"55baad45c075120c61101777acd81d6c","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}},"scripts":null,"binds":"run open","record":0}');
INSERT INTO seamgate.tickets OVERRIDING SYSTEM VALUE VALUES (6, '\x745f7462336d79786762', NULL, '\x3535626161643435633037353132306336313130313737376163643831643663', '\x7370656e74', '\x626f74', NULL, '{"id":"t_tb3myxgb","run":"spent","step":1,"action":{"tool":"wire","version":null,"args":{"amount":600},"cwd":null,"actor":"bot","environment":null},"rule":"wires","input":"wire","reason":"The policy wants a person to agree to this first.","tier":"irreversible","effects":[],"loss":[],"copy":null,"approvers":["dana","lee"],"groups":["finance"],"local":false,"status":"spent","decided_by":"dana","decided_at":"2027-01-02T17:05:56.576527302Z","note":null,"opened_at":"2027-01-02T17:05:56.546292648Z","expires_at":"2027-01-09T17:05:56.546292648Z","concerns":["wires"],"digest":"55baad45c075120c61101777acd81d6c","remedy":{"layers":["project"],"rules":[{"id":"wires","layer":"project"}],"values":{"amount":600}},"scripts":null,"binds":null,"record":6}');
SELECT pg_catalog.setval('seamgate.runs_number_seq', 10, true);
SELECT pg_catalog.setval('seamgate.tickets_number_seq', 8, true);
SELECT pg_catalog.setval('seamgate.unsealed_id_seq', 26, true);
ALTER TABLE ONLY seamgate.calls
    ADD CONSTRAINT calls_pkey PRIMARY KEY (run, open, id);
ALTER TABLE ONLY seamgate.charges
    ADD CONSTRAINT charges_pkey PRIMARY KEY (counter, "time", id);
ALTER TABLE ONLY seamgate.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (scope, topic, key);
ALTER TABLE ONLY seamgate.openings
    ADD CONSTRAINT openings_pkey PRIMARY KEY (ticket);
ALTER TABLE ONLY seamgate.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY seamgate.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY seamgate.tickets
    ADD CONSTRAINT tickets_id_key UNIQUE (id);
ALTER TABLE ONLY seamgate.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (number);
ALTER TABLE ONLY seamgate.unsealed
    ADD CONSTRAINT unsealed_pkey PRIMARY KEY (id);
CREATE INDEX live_tickets ON seamgate.tickets USING btree (live, digest) WHERE (live IS NOT NULL);
CREATE INDEX open_tickets ON seamgate.tickets USING btree (number, open_until) WHERE (open_until IS NOT NULL);
CREATE INDEX records_by_run ON seamgate.records USING btree (substr(run, 1, 256), seq);
CREATE INDEX runs_in_order ON seamgate.runs USING btree (number, actor);
CREATE INDEX tickets_by_run ON seamgate.tickets USING btree (run, number);

PRAGMA application_id = 1095191635;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE agents (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,  -- A URI, here and in every table.
    parent_id TEXT REFERENCES agents (id) ON DELETE CASCADE,
    archived INTEGER NOT NULL DEFAULT 0,
    version INTEGER NOT NULL DEFAULT 0,  -- Counts commits, so that none builds on a lost one.
    updated_at REAL NOT NULL,
    progress TEXT NOT NULL,
    spec TEXT NOT NULL
);
INSERT INTO "agents" VALUES('lead','file:///frozen/ws',NULL,0,32,1.79823416297896337512e+09,'{"head":13,"entries":13,"usage":{"requests":6,"inputTokens":60,"outputTokens":60,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":3},"seconds":3.921099408000373,"started":true,"turn":{"turnId":"turn-e75e603b26c9","base":8,"prompt":"Mail from user:\n> Hello","background":false,"cause":"turn-8c0273ccf117","budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.09967007600062061,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-e75e603b26c9","status":"completed","text":"Fine.","usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0}}}}','{"name":"Premi\u00e8re question","named":true,"createdAt":1798234158.8379521,"roots":["file:///frozen/ws"],"profile":"lead","ceilings":[],"options":{"effort":"low"},"tools":[],"hooks":[],"member":"lead","profileName":"lead","preset":"workspace_only","model":"openai-chat:scripted","caps":{}}');
INSERT INTO "agents" VALUES('agent-fbd673bf7b08','file:///frozen/ws','lead',0,3,1.79823416261038446424e+09,'{"head":2,"entries":2,"usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.040700163999645156,"started":true,"turn":{"turnId":"turn-ec5c94eae5ae","base":0,"prompt":"Count","background":false,"cause":"turn-9c5c6c6dd6cf","budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.040700163999645156,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-ec5c94eae5ae","status":"completed","text":"Two.","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0}}}}','{"name":"ask","named":true,"createdAt":1798234162.5602455,"roots":["file:///frozen/ws"],"profile":"ask","ceilings":[{"name":"lead","policy":"workspace_only","enable":["report_findings"],"subagents":["ask"],"team":{"profiles":["ask"]}}],"options":{},"tools":[],"hooks":[],"profileName":"ask","preset":"read_only","model":"openai-chat:scripted","caps":{}}');
INSERT INTO "agents" VALUES('agent-3e739da7177e','file:///frozen/ws','lead',0,3,1.79823416294034028051e+09,'{"head":2,"entries":2,"usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.05787292700006219,"started":true,"turn":{"turnId":"turn-9ef1ec6650ee","base":0,"prompt":"Mail from user:\n> Hello","background":false,"cause":"turn-8c0273ccf117","budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.05787292700006219,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-9ef1ec6650ee","status":"completed","text":"Fine.","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0}}}}','{"name":"mate","named":true,"createdAt":1798234162.8239973,"roots":["file:///frozen/ws"],"profile":"ask","ceilings":[{"name":"lead","policy":"workspace_only","enable":["report_findings"],"subagents":["ask"],"team":{"profiles":["ask"]}}],"options":{},"tools":[],"hooks":[],"member":"mate","profileName":"ask","preset":"read_only","model":"openai-chat:scripted","caps":{}}');
INSERT INTO "agents" VALUES('agent-ce1c0c9e59ba','file:///frozen/ws',NULL,0,4,1.79823416305684113504e+09,'{"head":3,"entries":3,"usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.04920986599972821,"started":true,"turn":{"turnId":"turn-02d1f87e8c28","base":0,"prompt":"Look around.","trigger":"lead/manual","background":true,"budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.04920986599972821,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-02d1f87e8c28","status":"completed","text":"Fine.","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0}}}}','{"name":"lead/manual","named":true,"createdAt":1798234163.002823,"roots":["file:///frozen/ws"],"profile":"lead","ceilings":[],"options":{},"tools":[],"hooks":[],"trigger":"lead/manual","profileName":"lead","preset":"workspace_only","model":"openai-chat:scripted","caps":{}}');
INSERT INTO "agents" VALUES('draft','file:///frozen/ws',NULL,0,6,1.79823416324330472948e+09,'{"head":4,"entries":4,"usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1},"seconds":0.11900066799989872,"started":true,"turn":{"turnId":"turn-2c4973a77a8f","base":0,"prompt":"Draft","background":false,"budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1},"seconds":0.11900066799989872,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-2c4973a77a8f","status":"completed","text":"Drafted.","usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1}}}}','{"name":"Draft","named":true,"createdAt":1798234163.100642,"roots":["file:///frozen/ws"],"profile":"code","ceilings":[],"options":{},"tools":[],"hooks":[],"draft":"draft","profileName":"code","preset":"workspace_only","model":"openai-chat:scripted","caps":{}}');
INSERT INTO "agents" VALUES('waiting','file:///frozen/ws',NULL,0,4,1.79823416335537886621e+09,'{"head":2,"entries":2,"usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.06209797800056549,"started":true,"turn":{"turnId":"turn-2dbfd2de07b6","base":0,"prompt":"Create","background":false,"budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.06209797800056549,"opened":true,"announced":["call_17"],"begun":[],"failures":{},"counts":{}}}','{"name":"Create","named":true,"createdAt":1798234163.2548027,"roots":["file:///frozen/ws"],"profile":"code","ceilings":[],"options":{},"tools":[],"hooks":[],"profileName":"code","preset":"workspace_only","model":"openai-chat:scripted","caps":{}}');
INSERT INTO "agents" VALUES('interrupted','file:///frozen/ws',NULL,0,1,1.79823416337644743923e+09,'{"head":1,"entries":1,"usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.00038991099972918164,"started":false,"turn":{"turnId":"turn-389c72cb435a","base":0,"prompt":"Think","background":false,"budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.00038991099972918164,"opened":false,"announced":[],"begun":[],"failures":{},"counts":{}}}','{"name":"Think","named":true,"createdAt":1798234163.2745972,"roots":["file:///frozen/ws"],"profile":"code","ceilings":[],"options":{},"tools":[],"hooks":[],"profileName":"code","preset":"workspace_only","model":"openai-chat:scripted","caps":{}}');
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    call_key TEXT NOT NULL,
    answer TEXT,  -- NULL while it is pending.
    remember TEXT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "approvals" VALUES('approval-543ae8cfbf83','lead','file:///frozen/ws','2 call_2 approval','{"decision":"allow","remember":"agent"}','[{"tool":"edit_file","path":null,"command":null,"host":null}]','{"approvalId":"approval-543ae8cfbf83","agentId":"lead","agentName":"Premi\u00e8re question","turnId":"turn-9c5c6c6dd6cf","callId":"call_2","kind":"approval","tool":"edit_file","args":{"path":"a.txt","old":"un","new":"deux \u00e9"},"title":"Edit a.txt","reason":"a.txt needs approval.","diff":"--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-un\n+deux \u00e9\n","changes":[{"path":"a.txt","uri":"file:///frozen/ws/a.txt","kind":"edit","oldText":"un\n","newText":"deux \u00e9\n","hunks":[{"id":0,"oldStart":1,"oldText":"un\n","newStart":1,"newText":"deux \u00e9\n"}]}],"needsPerson":false,"canRemember":true,"background":false}');
INSERT INTO "approvals" VALUES('approval-361a374dc76f','waiting','file:///frozen/ws','2 call_17 approval',NULL,'[{"tool":"create_file","path":null,"command":null,"host":null}]','{"approvalId":"approval-361a374dc76f","agentId":"waiting","agentName":"Create","turnId":"turn-2dbfd2de07b6","callId":"call_17","kind":"approval","tool":"create_file","args":{"path":"c.txt","content":"approved\n"},"title":"Write c.txt","reason":"c.txt needs approval.","diff":"--- /dev/null\n+++ b/c.txt\n@@ -0,0 +1,1 @@\n+approved\n","changes":[{"path":"c.txt","uri":"file:///frozen/ws/c.txt","kind":"create","newText":"approved\n","hunks":[{"id":0,"oldStart":1,"oldText":"","newStart":1,"newText":"approved\n"}]}],"needsPerson":false,"canRemember":true,"background":false}');
CREATE TABLE endings (
    lead_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    agent_id TEXT NOT NULL,
    result TEXT NOT NULL
);
CREATE TABLE entries (
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    id INTEGER NOT NULL,
    parent_id INTEGER NOT NULL,  -- 0 for the first of a branch.
    turn_id TEXT,
    kind TEXT NOT NULL,
    seq INTEGER NOT NULL,  -- The last event that was stored with it.
    text TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (agent_id, id)
);
INSERT INTO "entries" VALUES('lead',1,0,'turn-9c5c6c6dd6cf','prompt',1,'Première question','{"role":"user"}');
INSERT INTO "entries" VALUES('lead',2,1,'turn-9c5c6c6dd6cf','response',4,'Editing.','{"role":"assistant","calls":[["call_2","edit_file","{\"path\": \"a.txt\", \"old\": \"un\", \"new\": \"deux \\u00e9\"}"]],"native":{"version":1,"origin":"openai-chat:scripted","response":{"parts":[{"content":"Hm.","id":"reasoning_content","provider_name":"openai","part_kind":"thinking"},{"content":"Editing.","part_kind":"text"},{"tool_name":"edit_file","args":"{\"path\": \"a.txt\", \"old\": \"un\", \"new\": \"deux \\u00e9\"}","tool_call_id":"call_2","part_kind":"tool-call"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{}},"model_name":"scripted","timestamp":"2026-12-25T21:29:22.284671Z","request_timestamp":"2026-12-25T21:29:22.231776Z","duration":"PT0.083435S","kind":"response","provider_name":"openai","provider_url":"http://127.0.0.1:44515/v1/","canonical_system":"openai","provider_details":{"timestamp":"2027-01-15T08:00:00Z","finish_reason":"tool_calls"},"provider_response_id":"chatcmpl-1","finish_reason":"tool_call","state":"complete"}}}');
INSERT INTO "entries" VALUES('lead',3,2,'turn-9c5c6c6dd6cf','result',8,'Edited a.txt.','{"role":"tool","callId":"call_2","tool":"edit_file","extra":{"status":"ok"}}');
INSERT INTO "entries" VALUES('lead',4,3,'turn-9c5c6c6dd6cf','response',9,'','{"role":"assistant","calls":[["call_4","start_subagent","{\"profile\": \"ask\", \"task\": \"Count\"}"]]}');
INSERT INTO "entries" VALUES('agent-fbd673bf7b08',1,0,'turn-ec5c94eae5ae','prompt',1,'Count','{"role":"user"}');
INSERT INTO "entries" VALUES('agent-fbd673bf7b08',2,1,'turn-ec5c94eae5ae','response',3,'Two.','{"role":"assistant"}');
INSERT INTO "entries" VALUES('lead',5,4,'turn-9c5c6c6dd6cf','result',12,'Two.','{"role":"tool","callId":"call_4","tool":"start_subagent","extra":{"status":"ok"}}');
INSERT INTO "entries" VALUES('lead',6,5,'turn-9c5c6c6dd6cf','response',13,'','{"role":"assistant","calls":[["call_7","report_findings","{\"findings\": [{\"path\": \"a.txt\", \"line\": 1, \"message\": \"Too short\"}]}"]]}');
INSERT INTO "entries" VALUES('lead',7,6,'turn-9c5c6c6dd6cf','result',16,'Recorded 1 of 1.','{"role":"tool","callId":"call_7","tool":"report_findings","extra":{"status":"ok"}}');
INSERT INTO "entries" VALUES('lead',8,7,'turn-9c5c6c6dd6cf','response',18,'Edited.','{"role":"assistant"}');
INSERT INTO "entries" VALUES('lead',9,8,'turn-e75e603b26c9','prompt',27,'Mail from user:
> Hello','{"role":"user"}');
INSERT INTO "entries" VALUES('agent-3e739da7177e',1,0,'turn-9ef1ec6650ee','prompt',1,'Mail from user:
> Hello','{"role":"user"}');
INSERT INTO "entries" VALUES('lead',10,9,'turn-e75e603b26c9','note',28,'Earlier findings. Report again those that still hold; the others are then dropped.
a.txt:1: Too short','{"role":"user","extra":{"began":1798234162.8775904,"findings":{"finding-c8b1afd8de5a":"/frozen/ws/a.txt"}}}');
INSERT INTO "entries" VALUES('agent-3e739da7177e',2,1,'turn-9ef1ec6650ee','response',3,'Fine.','{"role":"assistant"}');
INSERT INTO "entries" VALUES('lead',11,10,'turn-e75e603b26c9','response',30,'Fine.','{"role":"assistant"}');
INSERT INTO "entries" VALUES('lead',12,11,'turn-e75e603b26c9','follow_up',32,'Queued','{"role":"user"}');
INSERT INTO "entries" VALUES('lead',13,12,'turn-e75e603b26c9','response',34,'Fine.','{"role":"assistant"}');
INSERT INTO "entries" VALUES('agent-ce1c0c9e59ba',1,0,'turn-02d1f87e8c28','prompt',1,'Look around.','{"role":"user"}');
INSERT INTO "entries" VALUES('agent-ce1c0c9e59ba',2,1,'turn-02d1f87e8c28','note',2,'Earlier findings. Report again those that still hold; the others are then dropped.
a.txt:1: Too short','{"role":"user","extra":{"began":1798234163.0184588,"findings":{"finding-c8b1afd8de5a":"/frozen/ws/a.txt"}}}');
INSERT INTO "entries" VALUES('agent-ce1c0c9e59ba',3,2,'turn-02d1f87e8c28','response',4,'Fine.','{"role":"assistant"}');
INSERT INTO "entries" VALUES('draft',1,0,'turn-2c4973a77a8f','prompt',1,'Draft','{"role":"user"}');
INSERT INTO "entries" VALUES('draft',2,1,'turn-2c4973a77a8f','response',2,'','{"role":"assistant","calls":[["call_14","create_file","{\"path\": \"b.txt\", \"content\": \"drafted\\n\"}"]]}');
INSERT INTO "entries" VALUES('draft',3,2,'turn-2c4973a77a8f','result',4,'Created b.txt.','{"role":"tool","callId":"call_14","tool":"create_file","extra":{"status":"ok"}}');
INSERT INTO "entries" VALUES('draft',4,3,'turn-2c4973a77a8f','response',6,'Drafted.','{"role":"assistant"}');
INSERT INTO "entries" VALUES('waiting',1,0,'turn-2dbfd2de07b6','prompt',1,'Create','{"role":"user"}');
INSERT INTO "entries" VALUES('waiting',2,1,'turn-2dbfd2de07b6','response',2,'','{"role":"assistant","calls":[["call_17","create_file","{\"path\": \"c.txt\", \"content\": \"approved\\n\"}"]]}');
INSERT INTO "entries" VALUES('interrupted',1,0,'turn-389c72cb435a','prompt',1,'Think','{"role":"user"}');
CREATE TABLE events (
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (agent_id, seq)
);
INSERT INTO "events" VALUES('lead',1,'{"type":"turn.started","agentId":"lead","seq":1,"turnId":"turn-9c5c6c6dd6cf","time":1798234158.913,"text":"Premi\u00e8re question","parentEntryId":0,"model":"openai-chat:scripted","agentName":"Premi\u00e8re question"}');
INSERT INTO "events" VALUES('lead',2,'{"type":"reasoning.delta","turnId":"turn-9c5c6c6dd6cf","text":"Hm.","agentId":"lead","seq":2,"time":1798234162.285}');
INSERT INTO "events" VALUES('lead',3,'{"type":"text.delta","turnId":"turn-9c5c6c6dd6cf","text":"Editing.","agentId":"lead","seq":3,"time":1798234162.404}');
INSERT INTO "events" VALUES('lead',4,'{"type":"request.ended","agentId":"lead","seq":4,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.404,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":2}');
INSERT INTO "events" VALUES('lead',5,'{"type":"tool.started","agentId":"lead","seq":5,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.441,"callId":"call_2","tool":"edit_file","args":{"path":"a.txt","old":"un","new":"deux \u00e9"},"title":"Edit a.txt","kind":"edit","uris":["file:///frozen/ws/a.txt"]}');
INSERT INTO "events" VALUES('lead',6,'{"approvalId":"approval-543ae8cfbf83","agentId":"lead","agentName":"Premi\u00e8re question","turnId":"turn-9c5c6c6dd6cf","callId":"call_2","kind":"approval","tool":"edit_file","args":{"path":"a.txt","old":"un","new":"deux \u00e9"},"title":"Edit a.txt","reason":"a.txt needs approval.","diff":"--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-un\n+deux \u00e9\n","changes":[{"path":"a.txt","uri":"file:///frozen/ws/a.txt","kind":"edit","oldText":"un\n","newText":"deux \u00e9\n","hunks":[{"id":0,"oldStart":1,"oldText":"un\n","newStart":1,"newText":"deux \u00e9\n"}]}],"needsPerson":false,"canRemember":true,"background":false,"type":"approval.requested","seq":6,"time":1798234162.453}');
INSERT INTO "events" VALUES('lead',7,'{"type":"approval.resolved","agentId":"lead","seq":7,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.474,"approvalId":"approval-543ae8cfbf83","decision":"allow"}');
INSERT INTO "events" VALUES('lead',8,'{"type":"tool.ended","agentId":"lead","seq":8,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.523,"callId":"call_2","tool":"edit_file","status":"ok","output":"Edited a.txt.","diff":"--- a/a.txt\n+++ b/a.txt\n@@ -1,1 +1,1 @@\n-un\n+deux \u00e9\n"}');
INSERT INTO "events" VALUES('lead',9,'{"type":"request.ended","agentId":"lead","seq":9,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.545,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":4}');
INSERT INTO "events" VALUES('lead',10,'{"type":"tool.started","agentId":"lead","seq":10,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.546,"callId":"call_4","tool":"start_subagent","args":{"profile":"ask","task":"Count"},"title":"Ask ask: Count","kind":"other"}');
INSERT INTO "events" VALUES('lead',11,'{"type":"child.started","agentId":"lead","seq":11,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.565,"childId":"agent-fbd673bf7b08","name":"ask","profile":"ask"}');
INSERT INTO "events" VALUES('agent-fbd673bf7b08',1,'{"type":"turn.started","agentId":"agent-fbd673bf7b08","seq":1,"turnId":"turn-ec5c94eae5ae","time":1798234162.572,"text":"Count","parentEntryId":0,"model":"openai-chat:scripted","agentName":"ask","parentId":"lead"}');
INSERT INTO "events" VALUES('agent-fbd673bf7b08',2,'{"type":"text.delta","turnId":"turn-ec5c94eae5ae","text":"Two.","agentId":"agent-fbd673bf7b08","seq":2,"time":1798234162.592}');
INSERT INTO "events" VALUES('agent-fbd673bf7b08',3,'{"type":"request.ended","agentId":"agent-fbd673bf7b08","seq":3,"turnId":"turn-ec5c94eae5ae","time":1798234162.601,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":2}');
INSERT INTO "events" VALUES('agent-fbd673bf7b08',4,'{"turnId":"turn-ec5c94eae5ae","status":"completed","text":"Two.","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"type":"turn.ended","agentId":"agent-fbd673bf7b08","seq":4,"time":1798234162.61}');
INSERT INTO "events" VALUES('lead',12,'{"type":"tool.ended","agentId":"lead","seq":12,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.618,"callId":"call_4","tool":"start_subagent","status":"ok","output":"Two."}');
INSERT INTO "events" VALUES('lead',13,'{"type":"request.ended","agentId":"lead","seq":13,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.642,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":6}');
INSERT INTO "events" VALUES('lead',14,'{"type":"tool.started","agentId":"lead","seq":14,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.644,"callId":"call_7","tool":"report_findings","args":{"findings":[{"path":"a.txt","line":1,"message":"Too short"}]},"title":"Report findings","kind":"other"}');
INSERT INTO "events" VALUES('lead',15,'{"type":"findings.reported","agentId":"lead","seq":15,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.656,"findings":[{"findingId":"finding-c8b1afd8de5a","agentId":"lead","profile":"lead","path":"a.txt","uri":"file:///frozen/ws/a.txt","line":1,"endLine":1,"severity":"warning","message":"Too short"}]}');
INSERT INTO "events" VALUES('lead',16,'{"type":"tool.ended","agentId":"lead","seq":16,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.688,"callId":"call_7","tool":"report_findings","status":"ok","output":"Recorded 1 of 1."}');
INSERT INTO "events" VALUES('lead',17,'{"type":"text.delta","turnId":"turn-9c5c6c6dd6cf","text":"Edited.","agentId":"lead","seq":17,"time":1798234162.714}');
INSERT INTO "events" VALUES('lead',18,'{"type":"request.ended","agentId":"lead","seq":18,"turnId":"turn-9c5c6c6dd6cf","time":1798234162.726,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":8}');
INSERT INTO "events" VALUES('lead',19,'{"turnId":"turn-9c5c6c6dd6cf","status":"completed","text":"Edited.","usage":{"requests":4,"inputTokens":40,"outputTokens":40,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":3},"type":"turn.ended","agentId":"lead","seq":19,"time":1798234162.733}');
INSERT INTO "events" VALUES('lead',20,'{"type":"queue.changed","agentId":"lead","seq":20,"time":1798234162.757,"items":[{"itemId":"item-9542b5172455","kind":"follow_up","text":"Queued"}]}');
INSERT INTO "events" VALUES('lead',21,'{"type":"state.changed","agentId":"lead","seq":21,"time":1798234162.777,"scope":"agent","key":"colour","value":["red"]}');
INSERT INTO "events" VALUES('lead',22,'{"type":"task.changed","agentId":"lead","seq":22,"time":1798234162.809,"task":{"taskId":"1","title":"A task","description":"","status":"pending","dependsOn":[],"blocked":false}}');
INSERT INTO "events" VALUES('lead',23,'{"type":"child.started","agentId":"lead","seq":23,"time":1798234162.829,"childId":"agent-3e739da7177e","name":"mate","profile":"ask"}');
INSERT INTO "events" VALUES('lead',24,'{"type":"mail.sent","agentId":"lead","seq":24,"time":1798234162.842,"mail":{"mailId":"mail-38dbada98351","sender":"user","to":"lead","kind":"message","text":"Hello","delivered":false,"sentAt":1798234162.841015}}');
INSERT INTO "events" VALUES('lead',25,'{"type":"mail.sent","agentId":"lead","seq":25,"time":1798234162.842,"mail":{"mailId":"mail-6759fd94c129","sender":"user","to":"mate","kind":"message","text":"Hello","delivered":false,"sentAt":1798234162.8418012}}');
INSERT INTO "events" VALUES('lead',26,'{"type":"notice","agentId":"lead","seq":26,"time":1798234162.858,"level":"info","message":"The team starts work."}');
INSERT INTO "events" VALUES('lead',27,'{"type":"turn.started","agentId":"lead","seq":27,"turnId":"turn-e75e603b26c9","time":1798234162.868,"text":"Mail from user:\n> Hello","parentEntryId":8,"model":"openai-chat:scripted","agentName":"Premi\u00e8re question"}');
INSERT INTO "events" VALUES('agent-3e739da7177e',1,'{"type":"turn.started","agentId":"agent-3e739da7177e","seq":1,"turnId":"turn-9ef1ec6650ee","time":1798234162.884,"text":"Mail from user:\n> Hello","parentEntryId":0,"model":"openai-chat:scripted","agentName":"mate","parentId":"lead"}');
INSERT INTO "events" VALUES('lead',28,'{"type":"message.added","agentId":"lead","seq":28,"turnId":"turn-e75e603b26c9","time":1798234162.9,"kind":"note","text":"Earlier findings. Report again those that still hold; the others are then dropped.\na.txt:1: Too short"}');
INSERT INTO "events" VALUES('agent-3e739da7177e',2,'{"type":"text.delta","turnId":"turn-9ef1ec6650ee","text":"Fine.","agentId":"agent-3e739da7177e","seq":2,"time":1798234162.906}');
INSERT INTO "events" VALUES('agent-3e739da7177e',3,'{"type":"request.ended","agentId":"agent-3e739da7177e","seq":3,"turnId":"turn-9ef1ec6650ee","time":1798234162.918,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":2}');
INSERT INTO "events" VALUES('lead',29,'{"type":"text.delta","turnId":"turn-e75e603b26c9","text":"Fine.","agentId":"lead","seq":29,"time":1798234162.923}');
INSERT INTO "events" VALUES('lead',30,'{"type":"request.ended","agentId":"lead","seq":30,"turnId":"turn-e75e603b26c9","time":1798234162.934,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":11}');
INSERT INTO "events" VALUES('lead',31,'{"type":"message.added","agentId":"lead","seq":31,"turnId":"turn-e75e603b26c9","time":1798234162.94,"kind":"follow_up","text":"Queued"}');
INSERT INTO "events" VALUES('lead',32,'{"type":"queue.changed","agentId":"lead","seq":32,"turnId":"turn-e75e603b26c9","time":1798234162.94,"items":[]}');
INSERT INTO "events" VALUES('agent-3e739da7177e',4,'{"turnId":"turn-9ef1ec6650ee","status":"completed","text":"Fine.","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"type":"turn.ended","agentId":"agent-3e739da7177e","seq":4,"time":1798234162.94}');
INSERT INTO "events" VALUES('lead',33,'{"type":"text.delta","turnId":"turn-e75e603b26c9","text":"Fine.","agentId":"lead","seq":33,"time":1798234162.956}');
INSERT INTO "events" VALUES('lead',34,'{"type":"request.ended","agentId":"lead","seq":34,"turnId":"turn-e75e603b26c9","time":1798234162.963,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":13}');
INSERT INTO "events" VALUES('lead',35,'{"turnId":"turn-e75e603b26c9","status":"completed","text":"Fine.","usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"type":"turn.ended","agentId":"lead","seq":35,"time":1798234162.968}');
INSERT INTO "events" VALUES('lead',36,'{"type":"queue.changed","agentId":"lead","seq":36,"time":1798234162.979,"items":[{"itemId":"item-b4c11d261fc5","kind":"steer","text":"Still queued"}]}');
INSERT INTO "events" VALUES('agent-ce1c0c9e59ba',1,'{"type":"turn.started","agentId":"agent-ce1c0c9e59ba","seq":1,"turnId":"turn-02d1f87e8c28","time":1798234163.008,"text":"Look around.","parentEntryId":0,"model":"openai-chat:scripted","agentName":"lead/manual","trigger":"lead/manual"}');
INSERT INTO "events" VALUES('agent-ce1c0c9e59ba',2,'{"type":"message.added","agentId":"agent-ce1c0c9e59ba","seq":2,"turnId":"turn-02d1f87e8c28","time":1798234163.023,"kind":"note","text":"Earlier findings. Report again those that still hold; the others are then dropped.\na.txt:1: Too short"}');
INSERT INTO "events" VALUES('agent-ce1c0c9e59ba',3,'{"type":"text.delta","turnId":"turn-02d1f87e8c28","text":"Fine.","agentId":"agent-ce1c0c9e59ba","seq":3,"time":1798234163.042}');
INSERT INTO "events" VALUES('agent-ce1c0c9e59ba',4,'{"type":"request.ended","agentId":"agent-ce1c0c9e59ba","seq":4,"turnId":"turn-02d1f87e8c28","time":1798234163.048,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":3}');
INSERT INTO "events" VALUES('agent-ce1c0c9e59ba',5,'{"turnId":"turn-02d1f87e8c28","status":"completed","text":"Fine.","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"type":"turn.ended","agentId":"agent-ce1c0c9e59ba","seq":5,"time":1798234163.057}');
INSERT INTO "events" VALUES('draft',1,'{"type":"turn.started","agentId":"draft","seq":1,"turnId":"turn-2c4973a77a8f","time":1798234163.125,"text":"Draft","parentEntryId":0,"model":"openai-chat:scripted","agentName":"Draft"}');
INSERT INTO "events" VALUES('draft',2,'{"type":"request.ended","agentId":"draft","seq":2,"turnId":"turn-2c4973a77a8f","time":1798234163.151,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":2}');
INSERT INTO "events" VALUES('draft',3,'{"type":"tool.started","agentId":"draft","seq":3,"turnId":"turn-2c4973a77a8f","time":1798234163.168,"callId":"call_14","tool":"create_file","args":{"path":"b.txt","content":"drafted\n"},"title":"Write b.txt","kind":"edit","uris":["file:///frozen/ws/b.txt"]}');
INSERT INTO "events" VALUES('draft',4,'{"type":"tool.ended","agentId":"draft","seq":4,"turnId":"turn-2c4973a77a8f","time":1798234163.199,"callId":"call_14","tool":"create_file","status":"ok","output":"Created b.txt.","diff":"--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1,1 @@\n+drafted\n"}');
INSERT INTO "events" VALUES('draft',5,'{"type":"text.delta","turnId":"turn-2c4973a77a8f","text":"Drafted.","agentId":"draft","seq":5,"time":1798234163.221}');
INSERT INTO "events" VALUES('draft',6,'{"type":"request.ended","agentId":"draft","seq":6,"turnId":"turn-2c4973a77a8f","time":1798234163.236,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":4}');
INSERT INTO "events" VALUES('draft',7,'{"turnId":"turn-2c4973a77a8f","status":"completed","text":"Drafted.","usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1},"type":"turn.ended","agentId":"draft","seq":7,"time":1798234163.243}');
INSERT INTO "events" VALUES('waiting',1,'{"type":"turn.started","agentId":"waiting","seq":1,"turnId":"turn-2dbfd2de07b6","time":1798234163.294,"text":"Create","parentEntryId":0,"model":"openai-chat:scripted","agentName":"Create"}');
INSERT INTO "events" VALUES('waiting',2,'{"type":"request.ended","agentId":"waiting","seq":2,"turnId":"turn-2dbfd2de07b6","time":1798234163.328,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":2}');
INSERT INTO "events" VALUES('waiting',3,'{"type":"tool.started","agentId":"waiting","seq":3,"turnId":"turn-2dbfd2de07b6","time":1798234163.353,"callId":"call_17","tool":"create_file","args":{"path":"c.txt","content":"approved\n"},"title":"Write c.txt","kind":"edit","uris":["file:///frozen/ws/c.txt"]}');
INSERT INTO "events" VALUES('waiting',4,'{"approvalId":"approval-361a374dc76f","agentId":"waiting","agentName":"Create","turnId":"turn-2dbfd2de07b6","callId":"call_17","kind":"approval","tool":"create_file","args":{"path":"c.txt","content":"approved\n"},"title":"Write c.txt","reason":"c.txt needs approval.","diff":"--- /dev/null\n+++ b/c.txt\n@@ -0,0 +1,1 @@\n+approved\n","changes":[{"path":"c.txt","uri":"file:///frozen/ws/c.txt","kind":"create","newText":"approved\n","hunks":[{"id":0,"oldStart":1,"oldText":"","newStart":1,"newText":"approved\n"}]}],"needsPerson":false,"canRemember":true,"background":false,"type":"approval.requested","seq":4,"time":1798234163.355}');
INSERT INTO "events" VALUES('interrupted',1,'{"type":"turn.started","agentId":"interrupted","seq":1,"turnId":"turn-389c72cb435a","time":1798234163.376,"text":"Think","parentEntryId":0,"model":"openai-chat:scripted","agentName":"Think"}');
CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    uri TEXT NOT NULL,
    dismissed INTEGER NOT NULL DEFAULT 0,
    data TEXT NOT NULL,
    place TEXT NOT NULL
);
INSERT INTO "findings" VALUES('finding-c8b1afd8de5a','file:///frozen/ws','file:///frozen/ws/a.txt',0,'{"agent_id":"lead","profile":"lead","reported_at":1798234162.6503887,"severity":"warning","message":"Too short","quote":"deux \u00e9","quoted":false,"fix":null,"line_text":"deux \u00e9"}','[1,1,null]');
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id) ON DELETE CASCADE,
    data TEXT NOT NULL
);
INSERT INTO "grants" VALUES('grant-da3202550f56','file:///frozen/ws','lead','{"tool":"edit_file","path":null,"command":null,"host":null}');
CREATE TABLE mail (
    id TEXT PRIMARY KEY,
    lead_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    recipient TEXT NOT NULL,
    kind TEXT NOT NULL,
    reply_to TEXT UNIQUE,
    wakes INTEGER NOT NULL,  -- If not, it waits for the recipient's next turn.
    sent_in TEXT,  -- The turn that sent it.
    taken_by TEXT,  -- The turn that read it, which gives it back if it fails. '' if none need.
    data TEXT NOT NULL
);
INSERT INTO "mail" VALUES('mail-38dbada98351','lead','lead','message',NULL,1,NULL,'turn-e75e603b26c9','{"mailId":"mail-38dbada98351","sender":"user","to":"lead","kind":"message","text":"Hello","delivered":false,"sentAt":1798234162.841015}');
INSERT INTO "mail" VALUES('mail-6759fd94c129','lead','mate','message',NULL,1,NULL,'turn-9ef1ec6650ee','{"mailId":"mail-6759fd94c129","sender":"user","to":"mate","kind":"message","text":"Hello","delivered":false,"sentAt":1798234162.8418012}');
CREATE TABLE queue (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,  -- By the open turn, which gives it back if it fails.
    text TEXT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "queue" VALUES('item-b4c11d261fc5','lead','steer',0,'Still queued','{"role":"user"}');
CREATE TABLE receipts (
    agent_id TEXT PRIMARY KEY REFERENCES agents (id) ON DELETE CASCADE,
    call_key TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE TABLE state (
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id) ON DELETE CASCADE,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, key)
);
INSERT INTO "state" VALUES('agent lead','"colour"','lead','["red"]');
CREATE TABLE tasks (
    lead_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (lead_id, id)
);
INSERT INTO "tasks" VALUES('lead','1','{"taskId":"1","title":"A task","description":"","status":"pending","dependsOn":[],"blocked":false}');
CREATE TABLE teams (
    lead_id TEXT PRIMARY KEY REFERENCES agents (id) ON DELETE CASCADE,
    data TEXT NOT NULL
);
INSERT INTO "teams" VALUES('lead','{"members":[{"name":"lead","agentId":"lead","autoClaim":false,"retireWhenIdle":false,"state":"active","failures":0,"briefed":false},{"name":"mate","agentId":"agent-3e739da7177e","autoClaim":false,"retireWhenIdle":false,"state":"active","failures":0,"briefed":false}],"halted":false,"streak":0,"news":false,"origin":{"turnId":"turn-8c0273ccf117","background":false,"budgets":[],"toolLists":[]}}');
CREATE TABLE trigger_runs (
    turn_id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    trigger_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    started_at REAL NOT NULL,
    cause TEXT NOT NULL,
    status TEXT  -- NULL while the turn is open.
);
INSERT INTO "trigger_runs" VALUES('turn-02d1f87e8c28','file:///frozen/ws','lead/manual','agent-ce1c0c9e59ba',1.79823416300366330147e+09,'by hand','completed');
CREATE TABLE triggers (
    workspace TEXT NOT NULL,
    id TEXT NOT NULL,
    first_seen REAL NOT NULL,  -- An interval counts from here until the first run.
    paused INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace, id)
);
INSERT INTO "triggers" VALUES('file:///frozen/ws','lead/manual',1.79823415881222677236e+09,1);
CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    parent_id TEXT,  -- The turn of another agent that caused this one.
    first_seq INTEGER NOT NULL,
    undone_at REAL
);
INSERT INTO "turns" VALUES('turn-9c5c6c6dd6cf','lead',NULL,1,NULL);
INSERT INTO "turns" VALUES('turn-ec5c94eae5ae','agent-fbd673bf7b08','turn-9c5c6c6dd6cf',1,NULL);
INSERT INTO "turns" VALUES('turn-8c0273ccf117','lead',NULL,26,NULL);
INSERT INTO "turns" VALUES('turn-e75e603b26c9','lead','turn-8c0273ccf117',27,NULL);
INSERT INTO "turns" VALUES('turn-9ef1ec6650ee','agent-3e739da7177e','turn-8c0273ccf117',1,NULL);
INSERT INTO "turns" VALUES('turn-02d1f87e8c28','agent-ce1c0c9e59ba',NULL,1,NULL);
INSERT INTO "turns" VALUES('turn-2c4973a77a8f','draft',NULL,1,NULL);
INSERT INTO "turns" VALUES('turn-2dbfd2de07b6','waiting',NULL,1,NULL);
INSERT INTO "turns" VALUES('turn-389c72cb435a','interrupted',NULL,1,NULL);
CREATE TABLE usage (
    workspace TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    turn_id TEXT,
    trigger_id TEXT,
    model TEXT NOT NULL,
    time REAL NOT NULL,
    requests INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    tool_calls INTEGER NOT NULL,
    cost REAL
);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-9c5c6c6dd6cf',NULL,'openai-chat:scripted',1.7982341624038074017e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-9c5c6c6dd6cf',NULL,'openai-chat:scripted',1.79823416252158188814e+09,0,0,0,0,0,1,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-9c5c6c6dd6cf',NULL,'openai-chat:scripted',1.79823416254465866083e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','agent-fbd673bf7b08','turn-ec5c94eae5ae',NULL,'openai-chat:scripted',1.79823416260121512416e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-9c5c6c6dd6cf',NULL,'openai-chat:scripted',1.79823416261811089515e+09,0,0,0,0,0,1,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-9c5c6c6dd6cf',NULL,'openai-chat:scripted',1.79823416264086508747e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-9c5c6c6dd6cf',NULL,'openai-chat:scripted',1.79823416268736577033e+09,0,0,0,0,0,1,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-9c5c6c6dd6cf',NULL,'openai-chat:scripted',1.79823416272592687603e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','agent-3e739da7177e','turn-9ef1ec6650ee',NULL,'openai-chat:scripted',1.79823416291769480708e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-e75e603b26c9',NULL,'openai-chat:scripted',1.79823416293369364735e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','lead','turn-e75e603b26c9',NULL,'openai-chat:scripted',1.79823416296335744863e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','agent-ce1c0c9e59ba','turn-02d1f87e8c28','lead/manual','openai-chat:scripted',1.79823416304795408249e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','draft','turn-2c4973a77a8f',NULL,'openai-chat:scripted',1.79823416315109705929e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','draft','turn-2c4973a77a8f',NULL,'openai-chat:scripted',1.79823416319915175437e+09,0,0,0,0,0,1,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','draft','turn-2c4973a77a8f',NULL,'openai-chat:scripted',1.7982341632355277538e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','waiting','turn-2dbfd2de07b6',NULL,'openai-chat:scripted',1.79823416332763099667e+09,1,10,10,0,0,0,NULL);
CREATE INDEX agents_by_activity ON agents (workspace, archived, updated_at);
CREATE INDEX agents_by_parent ON agents (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX turns_by_agent ON turns (agent_id, first_seq);
CREATE INDEX turns_by_parent ON turns (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX approvals_by_call ON approvals (agent_id, call_key);
CREATE INDEX approvals_pending ON approvals (workspace, agent_id) WHERE answer IS NULL;
CREATE INDEX grants_by_workspace ON grants (workspace);
CREATE INDEX grants_by_agent ON grants (agent_id);
CREATE INDEX queue_by_agent ON queue (agent_id);
CREATE INDEX state_by_agent ON state (agent_id);
CREATE INDEX usage_by_agent ON usage (agent_id, turn_id);
CREATE INDEX usage_by_time ON usage (workspace, time);
CREATE INDEX findings_by_file ON findings (uri);
CREATE INDEX findings_by_workspace ON findings (workspace, dismissed);
CREATE INDEX mail_by_reader ON mail (lead_id, taken_by, recipient);
CREATE INDEX mail_by_writer ON mail (sent_in) WHERE sent_in IS NOT NULL;
CREATE INDEX endings_by_lead ON endings (lead_id);
CREATE INDEX trigger_runs_by_time ON trigger_runs (workspace, trigger_id, started_at);
COMMIT;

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
INSERT INTO "agents" VALUES('chat','file:///frozen/ws',NULL,0,8,1.79870920252977108955e+09,'{"head":5,"entries":5,"usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1},"seconds":1.2859788069997649,"started":true,"turn":{"turnId":"turn-1645887bb8a4","base":4,"prompt":"Refused","background":false,"budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.008998292999876867,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-1645887bb8a4","status":"failed","text":"","usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"error":{"kind":"provider_error","message":"openai-chat:scripted: the request was refused (HTTP 400): scripted failure."}}}}','{"name":"Read it","named":true,"createdAt":1798709201.1961715,"roots":["file:///frozen/ws"],"profile":{"name":"read_only"},"policy":"read_only","ceilings":[],"options":{"model":"openai-chat:scripted"},"tools":[],"hooks":[],"profileName":"read_only","preset":"read_only","model":"openai-chat:scripted","caps":{}}');
INSERT INTO "agents" VALUES('responses','file:///frozen/ws',NULL,0,8,1.79870920300164818762e+09,'{"head":5,"entries":5,"usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1,"cost":0.00024},"seconds":0.45148891700000604,"started":true,"turn":{"turnId":"turn-426c45528705","base":4,"prompt":"Refused","background":false,"budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.005913584999916566,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-426c45528705","status":"failed","text":"","usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"error":{"kind":"provider_error","message":"openai:gpt-6.1-sol: the request was refused (HTTP 400): scripted failure."}}}}','{"name":"Read it","named":true,"createdAt":1798709202.5398533,"roots":["file:///frozen/ws"],"profile":{"name":"read_only"},"policy":"read_only","ceilings":[],"options":{"model":"openai:gpt-6.1-sol"},"tools":[],"hooks":[],"profileName":"read_only","preset":"read_only","model":"openai:gpt-6.1-sol","caps":{}}');
INSERT INTO "agents" VALUES('anthropic','file:///frozen/ws',NULL,0,8,1.79870920489451479912e+09,'{"head":5,"entries":5,"usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1,"cost":0.00024},"seconds":1.8844287419999546,"started":true,"turn":{"turnId":"turn-e957d73d7154","base":4,"prompt":"Refused","background":false,"budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.09217698299994481,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-e957d73d7154","status":"failed","text":"","usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"error":{"kind":"provider_error","message":"anthropic:claude-sonnet-5-5: the request was refused (HTTP 400): scripted failure."}}}}','{"name":"Read it","named":true,"createdAt":1798709203.0039148,"roots":["file:///frozen/ws"],"profile":{"name":"read_only"},"policy":"read_only","ceilings":[],"options":{"model":"anthropic:claude-sonnet-5-5"},"tools":[],"hooks":[],"profileName":"read_only","preset":"read_only","model":"anthropic:claude-sonnet-5-5","caps":{}}');
INSERT INTO "agents" VALUES('gemini','file:///frozen/ws',NULL,0,8,1.79870920550160121919e+09,'{"head":5,"entries":5,"usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1,"cost":9e-05},"seconds":0.5990570610001669,"started":true,"turn":{"turnId":"turn-d802a144727c","base":4,"prompt":"Refused","background":false,"budgets":[],"toolLists":[],"subagents":{},"usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"seconds":0.00834288999999444,"opened":true,"announced":[],"begun":[],"failures":{},"counts":{},"result":{"turnId":"turn-d802a144727c","status":"failed","text":"","usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"error":{"kind":"provider_error","message":"google:gemini-3.8-flash: the request was refused (HTTP 400): scripted failure."}}}}','{"name":"Read it","named":true,"createdAt":1798709204.8972776,"roots":["file:///frozen/ws"],"profile":{"name":"read_only"},"policy":"read_only","ceilings":[],"options":{"model":"google:gemini-3.8-flash"},"tools":[],"hooks":[],"profileName":"read_only","preset":"read_only","model":"google:gemini-3.8-flash","caps":{}}');
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    call_key TEXT NOT NULL,
    answer TEXT,  -- NULL while it is pending.
    remember TEXT NOT NULL,
    data TEXT NOT NULL
);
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
INSERT INTO "entries" VALUES('chat',1,0,'turn-1db60c54fe84','prompt',1,'Read it','{"role":"user"}');
INSERT INTO "entries" VALUES('chat',2,1,'turn-1db60c54fe84','response',4,'Looking.','{"role":"assistant","calls":[["call_2","view_file","{\"path\": \"a.txt\"}"]],"native":{"version":1,"origin":"openai-chat:scripted","response":{"parts":[{"content":"O\u00f9 est-il?","id":"reasoning_content","provider_name":"openai","part_kind":"thinking"},{"content":"Looking.","part_kind":"text"},{"tool_name":"view_file","args":"{\"path\": \"a.txt\"}","tool_call_id":"call_2","part_kind":"tool-call"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{}},"model_name":"scripted","timestamp":"2026-12-31T09:26:42.462484Z","request_timestamp":"2026-12-31T09:26:42.446399Z","duration":"PT0.018798S","kind":"response","provider_name":"openai","provider_url":"http://127.0.0.1:35509/v1/","canonical_system":"openai","provider_details":{"timestamp":"2027-01-15T08:00:00Z","finish_reason":"tool_calls"},"provider_response_id":"chatcmpl-1","finish_reason":"tool_call","state":"complete"}}}');
INSERT INTO "entries" VALUES('chat',3,2,'turn-1db60c54fe84','result',6,'1	un','{"role":"tool","callId":"call_2","tool":"view_file","extra":{"status":"ok"}}');
INSERT INTO "entries" VALUES('chat',4,3,'turn-1db60c54fe84','response',9,'It is short.','{"role":"assistant","native":{"version":1,"origin":"openai-chat:scripted","response":{"parts":[{"content":"Seen.","id":"reasoning_content","provider_name":"openai","part_kind":"thinking"},{"content":"It is short.","part_kind":"text"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{}},"model_name":"scripted","timestamp":"2026-12-31T09:26:42.511643Z","request_timestamp":"2026-12-31T09:26:42.509210Z","duration":"PT0.003507S","kind":"response","provider_name":"openai","provider_url":"http://127.0.0.1:35509/v1/","canonical_system":"openai","provider_details":{"timestamp":"2027-01-15T08:00:00Z","finish_reason":"stop"},"provider_response_id":"chatcmpl-3","finish_reason":"stop","state":"complete"}}}');
INSERT INTO "entries" VALUES('chat',5,4,'turn-1645887bb8a4','prompt',11,'Refused','{"role":"user"}');
INSERT INTO "entries" VALUES('responses',1,0,'turn-2a5ba7011898','prompt',1,'Read it','{"role":"user"}');
INSERT INTO "entries" VALUES('responses',2,1,'turn-2a5ba7011898','response',4,'Looking.','{"role":"assistant","calls":[["call_8","view_file","{\"path\": \"a.txt\"}"]],"native":{"version":1,"origin":"openai:gpt-6.1-sol","response":{"parts":[{"content":"O\u00f9 est-il?","id":"rs_5","signature":"c2lnbmF0dXJl","provider_name":"openai","part_kind":"thinking"},{"content":"Looking.","id":"msg_6","provider_name":"openai","part_kind":"text"},{"tool_name":"view_file","args":"{\"path\": \"a.txt\"}","tool_call_id":"call_8","id":"fc_7","provider_name":"openai","part_kind":"tool-call"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{"reasoning_tokens":0}},"model_name":"scripted","timestamp":"2026-12-31T09:26:42.907107Z","request_timestamp":"2026-12-31T09:26:42.791813Z","duration":"PT0.186943S","kind":"response","provider_name":"openai","provider_url":"http://127.0.0.1:35509/v1/","canonical_system":"openai","provider_details":{"timestamp":"2027-01-15T08:00:00Z","finish_reason":"completed"},"provider_response_id":"resp_4","finish_reason":"stop","state":"complete"}}}');
INSERT INTO "entries" VALUES('responses',3,2,'turn-2a5ba7011898','result',6,'1	un','{"role":"tool","callId":"call_8","tool":"view_file","extra":{"status":"ok"}}');
INSERT INTO "entries" VALUES('responses',4,3,'turn-2a5ba7011898','response',9,'It is short.','{"role":"assistant","native":{"version":1,"origin":"openai:gpt-6.1-sol","response":{"parts":[{"content":"Seen.","id":"rs_10","signature":"c2lnbmF0dXJl","provider_name":"openai","part_kind":"thinking"},{"content":"It is short.","id":"msg_11","provider_name":"openai","part_kind":"text"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{"reasoning_tokens":0}},"model_name":"scripted","timestamp":"2026-12-31T09:26:42.989181Z","request_timestamp":"2026-12-31T09:26:42.985263Z","duration":"PT0.006803S","kind":"response","provider_name":"openai","provider_url":"http://127.0.0.1:35509/v1/","canonical_system":"openai","provider_details":{"timestamp":"2027-01-15T08:00:00Z","finish_reason":"completed"},"provider_response_id":"resp_9","finish_reason":"stop","state":"complete"}}}');
INSERT INTO "entries" VALUES('responses',5,4,'turn-426c45528705','prompt',11,'Refused','{"role":"user"}');
INSERT INTO "entries" VALUES('anthropic',1,0,'turn-1fe27acd8c6b','prompt',1,'Read it','{"role":"user"}');
INSERT INTO "entries" VALUES('anthropic',2,1,'turn-1fe27acd8c6b','response',4,'Looking.','{"role":"assistant","calls":[["toolu_13","view_file","{\"path\": \"a.txt\"}"]],"native":{"version":1,"origin":"anthropic:claude-sonnet-5-5","response":{"parts":[{"content":"O\u00f9 est-il?","signature":"c2lnbmF0dXJl","provider_name":"anthropic","part_kind":"thinking"},{"content":"Looking.","part_kind":"text"},{"tool_name":"view_file","args":"{\"path\": \"a.txt\"}","tool_call_id":"toolu_13","part_kind":"tool-call"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{"input_tokens":10,"output_tokens":10,"cache_creation_input_tokens":0,"cache_read_input_tokens":0}},"model_name":"scripted","timestamp":"2026-12-31T09:26:44.773258Z","request_timestamp":"2026-12-31T09:26:44.689425Z","duration":"PT0.091034S","kind":"response","provider_name":"anthropic","provider_url":"http://127.0.0.1:35509","provider_details":{"finish_reason":"tool_use"},"provider_response_id":"msg_12","finish_reason":"tool_call","state":"complete"}}}');
INSERT INTO "entries" VALUES('anthropic',3,2,'turn-1fe27acd8c6b','result',6,'1	un','{"role":"tool","callId":"toolu_13","tool":"view_file","extra":{"status":"ok"}}');
INSERT INTO "entries" VALUES('anthropic',4,3,'turn-1fe27acd8c6b','response',9,'It is short.','{"role":"assistant","native":{"version":1,"origin":"anthropic:claude-sonnet-5-5","response":{"parts":[{"content":"Seen.","signature":"c2lnbmF0dXJl","provider_name":"anthropic","part_kind":"thinking"},{"content":"It is short.","part_kind":"text"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{"input_tokens":10,"output_tokens":10,"cache_creation_input_tokens":0,"cache_read_input_tokens":0}},"model_name":"scripted","timestamp":"2026-12-31T09:26:44.794320Z","request_timestamp":"2026-12-31T09:26:44.786141Z","duration":"PT0.011003S","kind":"response","provider_name":"anthropic","provider_url":"http://127.0.0.1:35509","provider_details":{"finish_reason":"end_turn"},"provider_response_id":"msg_14","finish_reason":"stop","state":"complete"}}}');
INSERT INTO "entries" VALUES('anthropic',5,4,'turn-e957d73d7154','prompt',11,'Refused','{"role":"user"}');
INSERT INTO "entries" VALUES('gemini',1,0,'turn-7f413836af0c','prompt',1,'Read it','{"role":"user"}');
INSERT INTO "entries" VALUES('gemini',2,1,'turn-7f413836af0c','response',4,'Looking.','{"role":"assistant","calls":[["pyd_ai_b205efe237b646baa99a9c54f24b0426","view_file","{\"path\":\"a.txt\"}"]],"native":{"version":1,"origin":"google:gemini-3.8-flash","response":{"parts":[{"content":"O\u00f9 est-il?","part_kind":"thinking"},{"content":"Looking.","part_kind":"text"},{"tool_name":"view_file","args":{"path":"a.txt"},"tool_call_id":"pyd_ai_b205efe237b646baa99a9c54f24b0426","provider_name":"google","provider_details":{"thought_signature":"c2lnbmF0dXJl"},"part_kind":"tool-call"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{}},"model_name":"scripted","timestamp":"2026-12-31T09:26:45.466321Z","request_timestamp":"2026-12-31T09:26:45.375997Z","duration":"PT0.098411S","kind":"response","provider_name":"google","provider_url":"http://127.0.0.1:35509/v1beta","canonical_system":"google","provider_details":{"finish_reason":"STOP"},"finish_reason":"stop","state":"complete"}}}');
INSERT INTO "entries" VALUES('gemini',3,2,'turn-7f413836af0c','result',6,'1	un','{"role":"tool","callId":"pyd_ai_b205efe237b646baa99a9c54f24b0426","tool":"view_file","extra":{"status":"ok"}}');
INSERT INTO "entries" VALUES('gemini',4,3,'turn-7f413836af0c','response',9,'It is short.','{"role":"assistant","native":{"version":1,"origin":"google:gemini-3.8-flash","response":{"parts":[{"content":"Seen.","part_kind":"thinking"},{"content":"It is short.","provider_name":"google","provider_details":{"thought_signature":"c2lnbmF0dXJl"},"part_kind":"text"}],"usage":{"input_tokens":10,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":10,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{}},"model_name":"scripted","timestamp":"2026-12-31T09:26:45.485589Z","request_timestamp":"2026-12-31T09:26:45.479872Z","duration":"PT0.008979S","kind":"response","provider_name":"google","provider_url":"http://127.0.0.1:35509/v1beta","canonical_system":"google","provider_details":{"finish_reason":"STOP"},"finish_reason":"stop","state":"complete"}}}');
INSERT INTO "entries" VALUES('gemini',5,4,'turn-d802a144727c','prompt',11,'Refused','{"role":"user"}');
CREATE TABLE events (
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (agent_id, seq)
);
INSERT INTO "events" VALUES('chat',1,'{"type":"turn.started","agentId":"chat","seq":1,"turnId":"turn-1db60c54fe84","time":1798709201.245,"text":"Read it","parentEntryId":0,"model":"openai-chat:scripted","agentName":"Read it"}');
INSERT INTO "events" VALUES('chat',2,'{"type":"reasoning.delta","turnId":"turn-1db60c54fe84","text":"O\u00f9 est-il?","agentId":"chat","seq":2,"time":1798709202.463}');
INSERT INTO "events" VALUES('chat',3,'{"type":"text.delta","turnId":"turn-1db60c54fe84","text":"Looking.","agentId":"chat","seq":3,"time":1798709202.499}');
INSERT INTO "events" VALUES('chat',4,'{"type":"request.ended","agentId":"chat","seq":4,"turnId":"turn-1db60c54fe84","time":1798709202.499,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":2}');
INSERT INTO "events" VALUES('chat',5,'{"type":"tool.started","agentId":"chat","seq":5,"turnId":"turn-1db60c54fe84","time":1798709202.502,"callId":"call_2","tool":"view_file","args":{"path":"a.txt"},"title":"Read a.txt","kind":"read","uris":["file:///frozen/ws/a.txt"]}');
INSERT INTO "events" VALUES('chat',6,'{"type":"tool.ended","agentId":"chat","seq":6,"turnId":"turn-1db60c54fe84","time":1798709202.504,"callId":"call_2","tool":"view_file","status":"ok","output":"1\tun"}');
INSERT INTO "events" VALUES('chat',7,'{"type":"reasoning.delta","turnId":"turn-1db60c54fe84","text":"Seen.","agentId":"chat","seq":7,"time":1798709202.513}');
INSERT INTO "events" VALUES('chat',8,'{"type":"text.delta","turnId":"turn-1db60c54fe84","text":"It is short.","agentId":"chat","seq":8,"time":1798709202.513}');
INSERT INTO "events" VALUES('chat',9,'{"type":"request.ended","agentId":"chat","seq":9,"turnId":"turn-1db60c54fe84","time":1798709202.513,"model":"openai-chat:scripted","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"entryId":4}');
INSERT INTO "events" VALUES('chat',10,'{"turnId":"turn-1db60c54fe84","status":"completed","text":"It is short.","usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1},"type":"turn.ended","agentId":"chat","seq":10,"time":1798709202.515}');
INSERT INTO "events" VALUES('chat',11,'{"type":"turn.started","agentId":"chat","seq":11,"turnId":"turn-1645887bb8a4","time":1798709202.521,"text":"Refused","parentEntryId":4,"model":"openai-chat:scripted","agentName":"Read it"}');
INSERT INTO "events" VALUES('chat',12,'{"turnId":"turn-1645887bb8a4","status":"failed","text":"","usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"error":{"kind":"provider_error","message":"openai-chat:scripted: the request was refused (HTTP 400): scripted failure."},"type":"turn.ended","agentId":"chat","seq":12,"time":1798709202.53}');
INSERT INTO "events" VALUES('responses',1,'{"type":"turn.started","agentId":"responses","seq":1,"turnId":"turn-2a5ba7011898","time":1798709202.549,"text":"Read it","parentEntryId":0,"model":"openai:gpt-6.1-sol","agentName":"Read it"}');
INSERT INTO "events" VALUES('responses',2,'{"type":"reasoning.delta","turnId":"turn-2a5ba7011898","text":"O\u00f9 est-il?","agentId":"responses","seq":2,"time":1798709202.908}');
INSERT INTO "events" VALUES('responses',3,'{"type":"text.delta","turnId":"turn-2a5ba7011898","text":"Looking.","agentId":"responses","seq":3,"time":1798709202.981}');
INSERT INTO "events" VALUES('responses',4,'{"type":"request.ended","agentId":"responses","seq":4,"turnId":"turn-2a5ba7011898","time":1798709202.981,"model":"openai:gpt-6.1-sol","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0,"cost":0.00012},"entryId":2}');
INSERT INTO "events" VALUES('responses',5,'{"type":"tool.started","agentId":"responses","seq":5,"turnId":"turn-2a5ba7011898","time":1798709202.983,"callId":"call_8","tool":"view_file","args":{"path":"a.txt"},"title":"Read a.txt","kind":"read","uris":["file:///frozen/ws/a.txt"]}');
INSERT INTO "events" VALUES('responses',6,'{"type":"tool.ended","agentId":"responses","seq":6,"turnId":"turn-2a5ba7011898","time":1798709202.984,"callId":"call_8","tool":"view_file","status":"ok","output":"1\tun"}');
INSERT INTO "events" VALUES('responses',7,'{"type":"reasoning.delta","turnId":"turn-2a5ba7011898","text":"Seen.","agentId":"responses","seq":7,"time":1798709202.99}');
INSERT INTO "events" VALUES('responses',8,'{"type":"text.delta","turnId":"turn-2a5ba7011898","text":"It is short.","agentId":"responses","seq":8,"time":1798709202.993}');
INSERT INTO "events" VALUES('responses',9,'{"type":"request.ended","agentId":"responses","seq":9,"turnId":"turn-2a5ba7011898","time":1798709202.993,"model":"openai:gpt-6.1-sol","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0,"cost":0.00012},"entryId":4}');
INSERT INTO "events" VALUES('responses',10,'{"turnId":"turn-2a5ba7011898","status":"completed","text":"It is short.","usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1,"cost":0.00024},"type":"turn.ended","agentId":"responses","seq":10,"time":1798709202.994}');
INSERT INTO "events" VALUES('responses',11,'{"type":"turn.started","agentId":"responses","seq":11,"turnId":"turn-426c45528705","time":1798709202.996,"text":"Refused","parentEntryId":4,"model":"openai:gpt-6.1-sol","agentName":"Read it"}');
INSERT INTO "events" VALUES('responses',12,'{"turnId":"turn-426c45528705","status":"failed","text":"","usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"error":{"kind":"provider_error","message":"openai:gpt-6.1-sol: the request was refused (HTTP 400): scripted failure."},"type":"turn.ended","agentId":"responses","seq":12,"time":1798709203.002}');
INSERT INTO "events" VALUES('anthropic',1,'{"type":"turn.started","agentId":"anthropic","seq":1,"turnId":"turn-1fe27acd8c6b","time":1798709203.007,"text":"Read it","parentEntryId":0,"model":"anthropic:claude-sonnet-5-5","agentName":"Read it"}');
INSERT INTO "events" VALUES('anthropic',2,'{"type":"reasoning.delta","turnId":"turn-1fe27acd8c6b","text":"O\u00f9 est-il?","agentId":"anthropic","seq":2,"time":1798709204.774}');
INSERT INTO "events" VALUES('anthropic',3,'{"type":"text.delta","turnId":"turn-1fe27acd8c6b","text":"Looking.","agentId":"anthropic","seq":3,"time":1798709204.781}');
INSERT INTO "events" VALUES('anthropic',4,'{"type":"request.ended","agentId":"anthropic","seq":4,"turnId":"turn-1fe27acd8c6b","time":1798709204.781,"model":"anthropic:claude-sonnet-5-5","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0,"cost":0.00012},"entryId":2}');
INSERT INTO "events" VALUES('anthropic',5,'{"type":"tool.started","agentId":"anthropic","seq":5,"turnId":"turn-1fe27acd8c6b","time":1798709204.783,"callId":"toolu_13","tool":"view_file","args":{"path":"a.txt"},"title":"Read a.txt","kind":"read","uris":["file:///frozen/ws/a.txt"]}');
INSERT INTO "events" VALUES('anthropic',6,'{"type":"tool.ended","agentId":"anthropic","seq":6,"turnId":"turn-1fe27acd8c6b","time":1798709204.784,"callId":"toolu_13","tool":"view_file","status":"ok","output":"1\tun"}');
INSERT INTO "events" VALUES('anthropic',7,'{"type":"reasoning.delta","turnId":"turn-1fe27acd8c6b","text":"Seen.","agentId":"anthropic","seq":7,"time":1798709204.795}');
INSERT INTO "events" VALUES('anthropic',8,'{"type":"text.delta","turnId":"turn-1fe27acd8c6b","text":"It is short.","agentId":"anthropic","seq":8,"time":1798709204.798}');
INSERT INTO "events" VALUES('anthropic',9,'{"type":"request.ended","agentId":"anthropic","seq":9,"turnId":"turn-1fe27acd8c6b","time":1798709204.798,"model":"anthropic:claude-sonnet-5-5","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0,"cost":0.00012},"entryId":4}');
INSERT INTO "events" VALUES('anthropic',10,'{"turnId":"turn-1fe27acd8c6b","status":"completed","text":"It is short.","usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1,"cost":0.00024},"type":"turn.ended","agentId":"anthropic","seq":10,"time":1798709204.799}');
INSERT INTO "events" VALUES('anthropic',11,'{"type":"turn.started","agentId":"anthropic","seq":11,"turnId":"turn-e957d73d7154","time":1798709204.803,"text":"Refused","parentEntryId":4,"model":"anthropic:claude-sonnet-5-5","agentName":"Read it"}');
INSERT INTO "events" VALUES('anthropic',12,'{"turnId":"turn-e957d73d7154","status":"failed","text":"","usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"error":{"kind":"provider_error","message":"anthropic:claude-sonnet-5-5: the request was refused (HTTP 400): scripted failure."},"type":"turn.ended","agentId":"anthropic","seq":12,"time":1798709204.895}');
INSERT INTO "events" VALUES('gemini',1,'{"type":"turn.started","agentId":"gemini","seq":1,"turnId":"turn-7f413836af0c","time":1798709204.901,"text":"Read it","parentEntryId":0,"model":"google:gemini-3.8-flash","agentName":"Read it"}');
INSERT INTO "events" VALUES('gemini',2,'{"type":"reasoning.delta","turnId":"turn-7f413836af0c","text":"O\u00f9 est-il?","agentId":"gemini","seq":2,"time":1798709205.467}');
INSERT INTO "events" VALUES('gemini',3,'{"type":"text.delta","turnId":"turn-7f413836af0c","text":"Looking.","agentId":"gemini","seq":3,"time":1798709205.475}');
INSERT INTO "events" VALUES('gemini',4,'{"type":"request.ended","agentId":"gemini","seq":4,"turnId":"turn-7f413836af0c","time":1798709205.475,"model":"google:gemini-3.8-flash","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0,"cost":4.5e-05},"entryId":2}');
INSERT INTO "events" VALUES('gemini',5,'{"type":"tool.started","agentId":"gemini","seq":5,"turnId":"turn-7f413836af0c","time":1798709205.477,"callId":"pyd_ai_b205efe237b646baa99a9c54f24b0426","tool":"view_file","args":{"path":"a.txt"},"title":"Read a.txt","kind":"read","uris":["file:///frozen/ws/a.txt"]}');
INSERT INTO "events" VALUES('gemini',6,'{"type":"tool.ended","agentId":"gemini","seq":6,"turnId":"turn-7f413836af0c","time":1798709205.478,"callId":"pyd_ai_b205efe237b646baa99a9c54f24b0426","tool":"view_file","status":"ok","output":"1\tun"}');
INSERT INTO "events" VALUES('gemini',7,'{"type":"reasoning.delta","turnId":"turn-7f413836af0c","text":"Seen.","agentId":"gemini","seq":7,"time":1798709205.487}');
INSERT INTO "events" VALUES('gemini',8,'{"type":"text.delta","turnId":"turn-7f413836af0c","text":"It is short.","agentId":"gemini","seq":8,"time":1798709205.487}');
INSERT INTO "events" VALUES('gemini',9,'{"type":"request.ended","agentId":"gemini","seq":9,"turnId":"turn-7f413836af0c","time":1798709205.49,"model":"google:gemini-3.8-flash","usage":{"requests":1,"inputTokens":10,"outputTokens":10,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0,"cost":4.5e-05},"entryId":4}');
INSERT INTO "events" VALUES('gemini',10,'{"turnId":"turn-7f413836af0c","status":"completed","text":"It is short.","usage":{"requests":2,"inputTokens":20,"outputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":1,"cost":9e-05},"type":"turn.ended","agentId":"gemini","seq":10,"time":1798709205.491}');
INSERT INTO "events" VALUES('gemini',11,'{"type":"turn.started","agentId":"gemini","seq":11,"turnId":"turn-d802a144727c","time":1798709205.494,"text":"Refused","parentEntryId":4,"model":"google:gemini-3.8-flash","agentName":"Read it"}');
INSERT INTO "events" VALUES('gemini',12,'{"turnId":"turn-d802a144727c","status":"failed","text":"","usage":{"requests":0,"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"toolCalls":0},"error":{"kind":"provider_error","message":"google:gemini-3.8-flash: the request was refused (HTTP 400): scripted failure."},"type":"turn.ended","agentId":"gemini","seq":12,"time":1798709205.502}');
CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    uri TEXT NOT NULL,
    dismissed INTEGER NOT NULL DEFAULT 0,
    data TEXT NOT NULL,
    place TEXT NOT NULL
);
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    agent_id TEXT REFERENCES agents (id) ON DELETE CASCADE,
    data TEXT NOT NULL
);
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
CREATE TABLE queue (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    taken INTEGER NOT NULL DEFAULT 0,  -- By the open turn, which gives it back if it fails.
    text TEXT NOT NULL,
    data TEXT NOT NULL
);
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
CREATE TABLE tasks (
    lead_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (lead_id, id)
);
CREATE TABLE teams (
    lead_id TEXT PRIMARY KEY REFERENCES agents (id) ON DELETE CASCADE,
    data TEXT NOT NULL
);
CREATE TABLE trigger_runs (
    turn_id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    trigger_id TEXT NOT NULL,
    agent_id TEXT NOT NULL,
    started_at REAL NOT NULL,
    cause TEXT NOT NULL,
    status TEXT  -- NULL while the turn is open.
);
CREATE TABLE triggers (
    workspace TEXT NOT NULL,
    id TEXT NOT NULL,
    first_seen REAL NOT NULL,  -- An interval counts from here until the first run.
    paused INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (workspace, id)
);
CREATE TABLE turns (
    id TEXT PRIMARY KEY,
    agent_id TEXT NOT NULL REFERENCES agents (id) ON DELETE CASCADE,
    parent_id TEXT,  -- The turn of another agent that caused this one.
    first_seq INTEGER NOT NULL,
    undone_at REAL
);
INSERT INTO "turns" VALUES('turn-1db60c54fe84','chat',NULL,1,NULL);
INSERT INTO "turns" VALUES('turn-1645887bb8a4','chat',NULL,11,NULL);
INSERT INTO "turns" VALUES('turn-2a5ba7011898','responses',NULL,1,NULL);
INSERT INTO "turns" VALUES('turn-426c45528705','responses',NULL,11,NULL);
INSERT INTO "turns" VALUES('turn-1fe27acd8c6b','anthropic',NULL,1,NULL);
INSERT INTO "turns" VALUES('turn-e957d73d7154','anthropic',NULL,11,NULL);
INSERT INTO "turns" VALUES('turn-7f413836af0c','gemini',NULL,1,NULL);
INSERT INTO "turns" VALUES('turn-d802a144727c','gemini',NULL,11,NULL);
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
INSERT INTO "usage" VALUES('file:///frozen/ws','chat','turn-1db60c54fe84',NULL,'openai-chat:scripted',1.79870920249891018873e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','chat','turn-1db60c54fe84',NULL,'openai-chat:scripted',1.798709202503059864e+09,0,0,0,0,0,1,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','chat','turn-1db60c54fe84',NULL,'openai-chat:scripted',1.79870920251314783092e+09,1,10,10,0,0,0,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','responses','turn-2a5ba7011898',NULL,'openai:gpt-6.1-sol',1.79870920298037981991e+09,1,10,10,0,0,0,0.00012);
INSERT INTO "usage" VALUES('file:///frozen/ws','responses','turn-2a5ba7011898',NULL,'openai:gpt-6.1-sol',1.79870920298381447794e+09,0,0,0,0,0,1,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','responses','turn-2a5ba7011898',NULL,'openai:gpt-6.1-sol',1.79870920299287295339e+09,1,10,10,0,0,0,0.00012);
INSERT INTO "usage" VALUES('file:///frozen/ws','anthropic','turn-1fe27acd8c6b',NULL,'anthropic:claude-sonnet-5-5',1.79870920478124570853e+09,1,10,10,0,0,0,0.00012);
INSERT INTO "usage" VALUES('file:///frozen/ws','anthropic','turn-1fe27acd8c6b',NULL,'anthropic:claude-sonnet-5-5',1.79870920478403306004e+09,0,0,0,0,0,1,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','anthropic','turn-1fe27acd8c6b',NULL,'anthropic:claude-sonnet-5-5',1.79870920479795455928e+09,1,10,10,0,0,0,0.00012);
INSERT INTO "usage" VALUES('file:///frozen/ws','gemini','turn-7f413836af0c',NULL,'google:gemini-3.8-flash',1.79870920547523379328e+09,1,10,10,0,0,0,4.5e-05);
INSERT INTO "usage" VALUES('file:///frozen/ws','gemini','turn-7f413836af0c',NULL,'google:gemini-3.8-flash',1.79870920547785973549e+09,0,0,0,0,0,1,NULL);
INSERT INTO "usage" VALUES('file:///frozen/ws','gemini','turn-7f413836af0c',NULL,'google:gemini-3.8-flash',1.79870920548946452142e+09,1,10,10,0,0,0,4.5e-05);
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

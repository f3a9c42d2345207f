import { render } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChatState } from "../chat/messages";
import { count, fullness, spent, usageDetail } from "../format";
import { ApprovalCard } from "./ApprovalCard";
import { Banners } from "./Banners";
import { Composer } from "./Composer";
import { Icon, Link } from "./controls";
import { command, host, useMessages } from "./host";
import { Queue } from "./Queue";
import { TurnView } from "./TurnView";
import { Unreviewed } from "./Unreviewed";
import { useTranscript } from "./useTranscript";
import { nextStep, Welcome } from "./Welcome";

const NEAR_END_PX = 24;
const UNKNOWN: ChatState = {
  link: { state: "starting" },
  profile: "",
  mode: "ask",
  needsModel: false,
  isDraft: false,
  wantsTrust: false,
  approvals: [],
  waitingElsewhere: 0,
  busyDescendants: 0,
  queue: [],
  isSending: false,
  recent: [],
  whileBusy: "steer",
};

function Activity(props: { state: ChatState; isBusy: boolean; showsTotal: boolean }) {
  const { agent, approvals, isSending } = props.state;
  const total = props.showsTotal && agent && spent(agent.usage);
  let activity: string | false = isSending && "Sending";
  if (props.isBusy) activity = approvals.length ? "Waiting for you" : (agent?.step ?? "Working");
  return (
    <div class="row status">
      {activity && <Icon name={agent?.status === "waiting" ? "bell-dot" : "loading"} />}
      <span class="title" role="status">
        {activity}
      </span>
      {agent?.context && <span class="actions context">{fullness(agent.context)}</span>}
      {total && (
        <button class="actions" title={usageDetail(agent.usage)} onClick={() => command("usage")}>
          {total} in all
        </button>
      )}
    </div>
  );
}

function Chat() {
  const [state, setState] = useState(UNKNOWN);
  const [focus, setFocus] = useState<{ approvalId?: string } | undefined>(undefined);
  const { agentId, turns, earlierTurns } = useTranscript();
  const scroller = useRef<HTMLElement>(null);
  /** The view follows new text until the user scrolls up. */
  const following = useRef({ isOn: true, top: 0 });

  const { agent, approvals } = state;
  const isBusy = agent?.status === "running" || agent?.status === "waiting";
  // A turn's first words can come before its status, and Escape must already stop it.
  const last = turns.at(-1);
  const hasJustStarted = agent?.status === "idle" && Boolean(last?.start && !last.end);
  const toEnd = (): void => {
    const element = scroller.current;
    if (!element) return;
    element.scrollTop = element.scrollHeight;
    following.current = { isOn: true, top: element.scrollTop };
  };
  const onScroll = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement): void => {
    const { isOn, top } = following.current;
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
    following.current = { isOn: isAtEnd || (isOn && scrollTop >= top), top: scrollTop };
  };

  /** The turn that is being read, and where, while earlier ones come in above it. */
  const anchor = useRef<{ turn: Element; top: number } | undefined>(undefined);
  const loadEarlier = (): void => {
    const turn = scroller.current?.querySelector(".turn");
    if (turn) anchor.current = { turn, top: turn.getBoundingClientRect().top };
    following.current.isOn = false;
    host.postMessage({ type: "loadEarlier" });
  };

  useLayoutEffect(() => {
    const { turn, top = 0 } = anchor.current ?? {};
    if (turn?.isConnected) scroller.current?.scrollBy(0, turn.getBoundingClientRect().top - top);
    anchor.current = undefined;
  }, [earlierTurns]);
  useMessages((message) => {
    if (message.type === "state") setState(message.state);
    if (message.type === "focus") setFocus(message);
  });
  useLayoutEffect(toEnd, [agentId]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => following.current.isOn && toEnd());
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (following.current.isOn) toEnd();
  }, [turns, state]);
  useLayoutEffect(() => {
    const id = focus?.approvalId ? `approval-${focus.approvalId}` : "message";
    if (focus) document.getElementById(id)?.focus();
  }, [focus]);

  return (
    <>
      <main
        ref={scroller}
        aria-label="Conversation"
        aria-busy={isBusy}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        {earlierTurns > 0 && (
          <Link onClick={loadEarlier}>Show more of {count(earlierTurns, "earlier turn")}</Link>
        )}
        {turns.map((turn, index) => (
          <TurnView
            key={`${agentId} ${turn.key}`}
            turn={turn}
            isLast={index === turns.length - 1}
            isIdle={!isBusy}
          />
        ))}
        {turns.length || approvals.length ? nextStep(state) : <Welcome state={state} />}
        {approvals.map((approval) => (
          <ApprovalCard
            key={approval.approvalId}
            approval={approval}
            isOwn={approval.agentId === agentId}
          />
        ))}
      </main>
      <div class="dock">
        <Banners state={state} />
        <Unreviewed state={state} />
        <Activity state={state} isBusy={isBusy} showsTotal={isBusy || turns.length > 1} />
        <Queue items={state.queue} />
        <Composer
          state={state}
          isBusy={isBusy || hasJustStarted}
          history={[...new Set(turns.flatMap((turn) => turn.start?.text || []))]}
          onSend={toEnd}
        />
      </div>
    </>
  );
}

render(<Chat />, document.body.appendChild(document.createElement("div")));
host.postMessage({ type: "ready" });

package store

import "time"

// ApprovalKind is what a request is for.
type ApprovalKind string

// The kinds of request.
const (
	ToMerge ApprovalKind = "merge"
	ToPush  ApprovalKind = "push"  // a build that changes what runs on a forge, or the fleet
	ToWaive ApprovalKind = "waive" // a gate that stopped a build
	ToSetUp ApprovalKind = "setup" // a set-up command that an agent has written or changed
	ToClose ApprovalKind = "close"
	ToRun   ApprovalKind = "marker" // an agent's marker that no person asked for
	ToCall  ApprovalKind = "call"   // a call of an outside tool that is not read-only
	ToSpend ApprovalKind = "spend"  // as much again as a session's cap
)

// Weighty reports whether a yes must name its request, or reply to it.
func (k ApprovalKind) Weighty() bool { return k.JudgesWork() || k == ToSetUp || k == ToCall }

// JudgesWork reports whether the request is about finished work, which a no can send back.
func (k ApprovalKind) JudgesWork() bool { return k == ToMerge || k == ToPush || k == ToWaive }

// ApprovalState is where a request stands.
type ApprovalState string

// A request leaves Pending once, and for good.
const (
	Pending  ApprovalState = "pending"
	Approved ApprovalState = "approved"
	Denied   ApprovalState = "denied"
	Expired  ApprovalState = "expired"
	Void     ApprovalState = "void" // its session has moved on or ended
)

// Approval is a request for the owner's signed yes or no.
type Approval struct {
	Code    string       `json:"code"`
	Session string       `json:"session"`
	Channel string       `json:"channel"`
	Kind    ApprovalKind `json:"kind"`
	Action  string       `json:"action"` // exactly what will happen
	Nonce   string       `json:"nonce"`
	Created time.Time    `json:"created"`
	Expires time.Time    `json:"expires"`

	State  ApprovalState `json:"-"`
	Reason string        `json:"-"` // the reason that the owner gave with a no

	// What is shown with the action:
	Repo   string `json:"-"` // the name of the mirror that has Commit; for a waiver, the build's mirror
	Commit string `json:"-"` // the commit that the action names, if any
	Lead   string `json:"-"`
	Detail string `json:"-"`
}

const selectApproval = `SELECT code, session, channel, kind, action, nonce, created_at, expires_at, state, reason,
	repo, commit_id, lead, detail FROM approvals `

func approvalFields(a *Approval) []any {
	return []any{
		&a.Code, &a.Session, &a.Channel, &a.Kind, &a.Action, &a.Nonce, millis{&a.Created}, millis{&a.Expires},
		&a.State, &a.Reason, &a.Repo, &a.Commit, &a.Lead, &a.Detail,
	}
}

// AddApproval stores a pending request, and reports whether its code was free.
func (tx *Tx) AddApproval(a Approval) (bool, error) {
	added := tx.exec(`INSERT INTO approvals (code, session, channel, kind, action, nonce, created_at, expires_at,
		state, reason, repo, commit_id, lead, detail)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 'pending', '', $9, $10, $11, $12) ON CONFLICT (code) DO NOTHING`,
		a.Code, a.Session, a.Channel, a.Kind, a.Action, a.Nonce, a.Created.UnixMilli(), a.Expires.UnixMilli(),
		a.Repo, a.Commit, a.Lead, a.Detail)
	return added == 1, tx.err
}

// SettleApproval moves a pending request to a.State.
func (tx *Tx) SettleApproval(a Approval) {
	tx.exec(`UPDATE approvals SET state = $2, reason = $3 WHERE code = $1 AND state = 'pending'`,
		a.Code, a.State, a.Reason)
}

// VoidApprovals withdraws a session's pending requests.
func (tx *Tx) VoidApprovals(session string) {
	tx.exec(`UPDATE approvals SET state = 'void' WHERE session = $1 AND state = 'pending'`, session)
}

// Approval looks a request up by its code.
func (tx *Tx) Approval(code string) (Approval, error) {
	return one(tx, approvalFields, selectApproval+`WHERE code = $1`, code)
}

// ApprovalFor returns a session's latest request for one action.
func (tx *Tx) ApprovalFor(session, action string) (Approval, error) {
	return one(tx, approvalFields, selectApproval+`WHERE session = $1 AND action = $2 ORDER BY seq DESC LIMIT 1`,
		session, action)
}

// PendingApprovals lists the requests that wait for the owner, oldest first.
func (tx *Tx) PendingApprovals() ([]Approval, error) {
	return all(tx, approvalFields, selectApproval+`WHERE state = 'pending' ORDER BY seq`)
}

// GrantedApprovals lists all that the owner has said yes to.
func (tx *Tx) GrantedApprovals() ([]Approval, error) {
	return all(tx, approvalFields, selectApproval+`WHERE state = 'approved' ORDER BY seq`)
}

// Allowances is how many times over a session may spend its cap.
func (tx *Tx) Allowances(session string) (int, error) {
	return one(tx, column[int],
		`SELECT 1 + COUNT(*) FROM approvals WHERE session = $1 AND kind = 'spend' AND state = 'approved'`, session)
}

// ApprovalsOf lists a session's requests, oldest first.
func (tx *Tx) ApprovalsOf(session string) ([]Approval, error) {
	return all(tx, approvalFields, selectApproval+`WHERE session = $1 ORDER BY seq`, session)
}

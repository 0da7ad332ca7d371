package relay

import "time"

// The waits that tests shorten, before a client's first use.

func (c *Client) SetChallengeWait(d time.Duration) { c.timing.challenge = d }
func (c *Client) SetAnswerWait(d time.Duration)    { c.timing.answer = d }
func (c *Client) SetPing(d time.Duration)          { c.timing.ping = d }
func (c *Client) SetRefresh(d time.Duration)       { c.timing.refresh = d }

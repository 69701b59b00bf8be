// Words what happened to a call.

import { visible } from './text.js';

/** @type {Record<string, string>} */
const names = {
  'asked:approval': 'Asked for approval', 'asked:question': 'Asked', 'asked:in_doubt': 'Put to an operator',
  'asked:confirmation': 'Waiting for the backend', 'asked:disabled': 'Held, as the tool is off', enabled: 'The tool is on again',
  approved: 'Approved', denied: 'Denied', answered: 'Answered', expired: 'Expired, so nothing was sent', sent: 'Sent',
  'outcome:done': 'Done', 'outcome:not_done': 'Not done', 'outcome:unknown': 'Outcome unknown',
  'outcome:accepted': 'Accepted', repaired: 'Repaired',
  'reconcile:done': 'A check found it done', 'reconcile:not_done': 'A check did not find it',
  'reconcile:unknown': 'A check could not tell', 'reconcile:accepted': 'A check found it accepted',
  'resolve:done': 'Resolved as done', 'resolve:not_done': 'Resolved as not done',
  'found:done': 'Already settled as done', 'found:not_done': 'Already settled as not done',
  'found:undone': 'Already undone', 'found:unknown': 'Sent again by another run',
  'found:held': 'Sent again by another run', 'found:accepted': 'Sent again by another run',
  'notice:done': 'Confirmed as done', 'notice:not_done': 'Confirmed as not done', 'notice:undone': 'Undone',
  'notice:pending': 'Taken over', 'notice:accepted': 'Taken over as accepted', 'notice:unknown': 'Taken over in doubt',
  'reopen:undone': 'Reopened', detached: 'Went on as a run of its own', over: 'No longer waiting',
};

/** @param {Moment} moment @returns {Child} */
export const whoDidWhat = ({ what, by }) => [names[what] ?? what, by && [' by ', visible(by)]];

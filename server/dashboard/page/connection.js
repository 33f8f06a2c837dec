// Whether the server is answering, and the form that asks for a token.

import {getToken, hasCode, messageOf, setToken} from './api.js';
import {byId, fill, inputById, onSubmit, show} from './dom.js';
import {badge} from './widgets.js';

let locked = false;

/** Whether calls must wait for a token. */
export const isLocked = () => locked;

/** @param {() => void} resume Called when the user has given a token. */
export function startConnection(resume) {
  onSubmit('sign-in', () => {
    setToken(inputById('token').value.trim());
    inputById('token').value = '';
    fill(byId('token-error'));
    locked = false;
    resume();
  });
}

/** @param {'live'|'away'|'locked'} state */
function enter(state) {
  const badges = {
    live: badge('Live', 'good'),
    away: badge('No connection', 'bad'),
    locked: badge('Needs a token', 'quiet'),
  };
  fill(byId('connection'), badges[state]);
  byId('app').classList.toggle('stale', show('away', state === 'away'));
  locked = show('sign-in', state === 'locked');
  if (state !== 'away') show('app', state === 'live');
}

export const noteAnswer = () => enter('live');

/**
 * Whether `error` means that no call can succeed now.
 * @param {unknown} error
 */
export function isConnectionFailure(error) {
  return ['UNAVAILABLE', 'UNAUTHENTICATED', 'PERMISSION_DENIED'].some(
    (code) => hasCode(error, code));
}

/**
 * Tells the user of a failure that no panel has dealt with.
 * @param {unknown} error
 */
export function noteFailure(error) {
  if (hasCode(error, 'UNAUTHENTICATED')) {
    enter('locked');
    if (getToken()) fill(byId('token-error'), 'The server does not know that token.');
    byId('token').focus();
  } else {
    const cause = hasCode(error, 'UNAVAILABLE') ?
      'The server is not answering. Is “freshet serve” running?' :
      `The server refused: ${messageOf(error)}.`;
    fill(byId('away'), `${cause} This page will keep trying; any figures below are old.`);
    enter('away');
  }
}

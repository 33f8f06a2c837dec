// Joins the parts, and keeps them up to date.

import {isLocked, noteAnswer, noteFailure, startConnection} from './connection.js';
import {byId, onSubmit} from './dom.js';
import {chosenName, drawModelList, refreshModels, refreshStates} from './model_list.js';
import {ModelView} from './model_view.js';
import {Poller} from './poller.js';
import {startTrialForm} from './trial_form.js';

/** @type {ModelView|undefined} */
let view;
let listed = false;

/**
 * @param {number} periodMs
 * @param {(outdated: () => boolean) => Promise<void>} task
 */
function poll(periodMs, task) {
  return new Poller(async (outdated) => {
    if (isLocked()) return;
    try {
      await task(outdated);
    } catch (error) {
      if (outdated()) return;  // It may have been sent before the user gave a token.
      view?.forgetAnswers();
      noteFailure(error);
    }
  }, periodMs);
}

const states = poll(3000, refreshStates);

const list = poll(3000, async () => {
  await refreshModels();
  noteAnswer();
  if (!listed) states.runNow();
  listed = true;
});

const chosen = poll(1000, async (outdated) => {
  if (!chosenName()) return;
  if (view?.name !== chosenName()) view = new ModelView(chosenName());
  await view.refresh(outdated);
});

function answerForms() {
  view?.forgetAnswers();
  chosen.runNow();
}

function refreshAll() {
  for (const poller of [list, chosen, states]) poller.runNow();
}

startConnection(refreshAll);
startTrialForm(answerForms);
onSubmit('pricing-form', answerForms);
byId('window').addEventListener('change', () => chosen.runNow());
byId('model-filter').addEventListener('input', () => {
  drawModelList();
  states.runNow();
});
addEventListener('hashchange', () => {
  drawModelList();
  chosen.runNow();
});
refreshAll();

// Calls Freshet for each JSON line of standard input: node client.js predict|observe
// FRESHET_SERVER is the address. FRESHET_TOKEN and FRESHET_TLS_CA are for a server that needs them.
import grpc from '@grpc/grpc-js';
import {loadSync} from '@grpc/proto-loader';
import {readFileSync} from 'node:fs';
import {createInterface} from 'node:readline';
import {setTimeout as sleep} from 'node:timers/promises';
import {fileURLToPath} from 'node:url';
import {promisify} from 'node:util';

const PREDICT_MS = 250;
const ATTEMPT_MS = 5000;
const RETRY_MS = 60000;

// The server is away or busy. Any other code would only come again.
const PASSING =
  [grpc.status.UNAVAILABLE, grpc.status.DEADLINE_EXCEEDED, grpc.status.RESOURCE_EXHAUSTED];

const {FRESHET_SERVER = '127.0.0.1:50051', FRESHET_TOKEN, FRESHET_TLS_CA} = process.env;
const includeDirs = [fileURLToPath(new URL('../../proto', import.meta.url))];
const protos = loadSync('freshet/v1/freshet.proto', {includeDirs, defaults: true, longs: Number});
const Freshet = /** @type {any} */ (grpc.loadPackageDefinition(protos)).freshet.v1.Freshet;
const credentials = FRESHET_TLS_CA ? grpc.credentials.createSsl(readFileSync(FRESHET_TLS_CA)) :
                                     grpc.credentials.createInsecure();
// Left alone, gRPC waits up to two minutes before it looks for the server again.
const stub = new Freshet(FRESHET_SERVER, credentials, {'grpc.max_reconnect_backoff_ms': 1000});
const metadata = new grpc.Metadata();
if (FRESHET_TOKEN) metadata.set('authorization', `Bearer ${FRESHET_TOKEN}`);

/** @type {(method: string, request: object, ms: number) => Promise<any>} */
function call(method, request, ms) {
  return promisify(stub[method]).call(stub, request, metadata, {deadline: Date.now() + ms});
}

/**
 * The loader does not do this: a plain object given as a Struct would be sent empty.
 * @type {(features: object) => object}
 */
function toStruct(features) {
  return {fields: Object.fromEntries(Object.entries(features).map(([k, v]) => [k, toValue(v)]))};
}

/** @type {(value: unknown) => object} */
function toValue(value) {
  if (value === null || value === undefined) return {nullValue: 0};
  if (typeof value === 'number') return {numberValue: value};
  if (typeof value === 'boolean') return {boolValue: value};
  if (Array.isArray(value)) return {listValue: {values: value.map(toValue)}};
  return typeof value === 'object' ? {structValue: toStruct(value)} : {stringValue: String(value)};
}

/**
 * The probability of yes, or `fallback` if the server does not answer in time.
 * @type {(features: object, fallback: number) => Promise<number>}
 */
export async function predict(features, fallback) {
  try {
    return (await call('Predict', {features: toStruct(features)}, PREDICT_MS)).probability;
  } catch (/** @type {any} */ error) {
    if (!PASSING.includes(error.code)) throw error;
    console.error(`using the fallback: ${grpc.status[error.code]}`);
    return fallback;
  }
}

/**
 * Teaches the event once, however many attempts it takes.
 * @type {(eventId: string, features: object, label: boolean) => Promise<object>}
 */
export async function observe(eventId, features, label) {
  if (!eventId) throw new TypeError('an event needs an id, or a retry could teach it twice');
  // The loader would send any other value, even "no", as true.
  if (typeof label !== 'boolean') throw new TypeError('a label must be true or false');
  const request = {eventId, features: toStruct(features), label};
  const giveUp = Date.now() + RETRY_MS;
  for (;;) {
    try {
      return await call('Observe', request, ATTEMPT_MS);
    } catch (/** @type {any} */ error) {
      if (!PASSING.includes(error.code) || Date.now() > giveUp) throw error;
    }
    await sleep(100 + 400 * Math.random());
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const mode = process.argv[2];
  if (mode !== 'predict' && mode !== 'observe') throw new Error('give predict or observe');
  for await (const line of createInterface({input: process.stdin})) {
    if (!line.trim()) continue;
    const event = JSON.parse(line);
    const answer = mode === 'predict' ? {probability: await predict(event.features, 0.3)} :
                                        await observe(event.event_id, event.features, event.label);
    console.log(JSON.stringify(answer));
  }
}

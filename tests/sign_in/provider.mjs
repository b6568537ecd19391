// The company's provider on loopback: node provider.mjs PACKAGES PORT REDIRECT. Any password signs in.
// A login is a name, then groups or traits, with spaces: "ana", "bo it-admins", "cy unverified".
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

const [packages, port, redirect] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(createRequire(`${packages}/`).resolve('oidc-provider')));

function claims(sub, use) {
  const [name, ...groups] = sub.split(' ');
  const email = name.includes('@') ? name : `${name}@Example.com`;
  const told = { sub, email, name: name[0].toUpperCase() + name.slice(1), groups };
  // Entra tells it in the token, with a claim of its own; others only when asked.
  if (groups.includes('entra')) return use === 'id_token' ? { ...told, xms_edov: true } : { sub };
  return use === 'id_token' ? { sub } : { ...told, email_verified: !groups.includes('unverified') };
}

new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: 'sayso', client_secret: 'company-secret', redirect_uris: [redirect] }],
  claims: { email: ['email', 'email_verified', 'xms_edov'], profile: ['name', 'groups'] },
  conformIdTokenClaims: false,
  pkce: { required: () => true },
  // Cookies ignore ports, and a test may sign in at another provider too.
  cookies: { names: { session: '_company' } },
  findAccount: (_, sub) => ({ accountId: sub, claims: (use) => claims(sub, use) }),
}).listen(port, '127.0.0.1');

// An OpenID provider on loopback: node provider.mjs PACKAGES PORT REDIRECT. Any name and password sign in.
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

const [packages, port] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(createRequire(`${packages}/`).resolve('oidc-provider')));
const origin = `http://127.0.0.1:${port}`;
const introspector = { client_id: 'tickets', client_secret: 'tickets', grant_types: [], response_types: [], redirect_uris: [] };
const registered = process.argv[4] ? [{
  client_id: 'sayso', client_secret: 'registered-secret', redirect_uris: [process.argv[4]],
  grant_types: ['authorization_code', 'refresh_token'],
}] : [];

new Provider(origin, {
  clients: [introspector, ...registered],
  scopes: ['openid', 'offline_access', 'tickets'],
  issueRefreshToken: () => true,
  rotateRefreshToken: true,
  features: {
    introspection: { enabled: true, allowedPolicy: () => true },
    registration: { enabled: !registered.length },
    revocation: { enabled: true, allowedPolicy: () => true },
    resourceIndicators: {
      enabled: true,
      useGrantedResource: () => true,
      getResourceServerInfo: (_, audience) => ({ scope: 'tickets', audience, accessTokenFormat: 'opaque' }),
    },
  },
}).listen(port, '127.0.0.1');

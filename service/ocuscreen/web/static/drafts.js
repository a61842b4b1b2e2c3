// What a reader has marked and not signed. It stays in this tab until they sign it or sign out.

const keyOf = (screeningId) => `draft ${document.body.dataset.user} ${screeningId}`;

export const readDraft = (screeningId) => JSON.parse(sessionStorage.getItem(keyOf(screeningId)));
export const keepDraft = (screeningId, draft) => sessionStorage.setItem(keyOf(screeningId), JSON.stringify(draft));
export const dropDraft = (screeningId) => sessionStorage.removeItem(keyOf(screeningId));

// Back can bring the notice of an earlier signature, which must not take a newer draft with it.
const signed = document.querySelector("[data-signed]")?.dataset.signed;
if (signed && readDraft(signed)?.isSubmitted) dropDraft(signed);

document.querySelector("[action='/sign-out']")?.addEventListener("submit", () => sessionStorage.clear());

// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {ReentrancyGuardTransient} from "@openzeppelin/contracts/utils/ReentrancyGuardTransient.sol";
import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";
import {MerkleProof} from "@openzeppelin/contracts/utils/cryptography/MerkleProof.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";

/// @notice Holds the tokens behind the court's ledger. It has no owner: tokens leave only under a
/// payout root that more than two thirds of the signers have signed.
/// @dev Deposits and signer sets are stored with their time, so that a reader can tell which are
/// final from the newest state alone, with no log search and no archive node.
contract BondVault is EIP712, ReentrancyGuardTransient {
    using SafeERC20 for IERC20;

    struct Deposit {
        bytes32 account;
        uint128 amount;
        uint64 timestamp;
    }

    struct SignerSet {
        uint64 generation;
        uint64 timestamp;
        address[] signers;
    }

    bytes32 private constant PAYOUT_ROOT_TYPE = keccak256("PayoutRoot(uint64 sequence,bytes32 root)");
    bytes32 private constant SIGNER_CHANGE_TYPE =
        keccak256("SignerChange(uint64 generation,address[] signers)");

    IERC20 public immutable token;

    /// @notice The generation of the signers now in office. The first set is 0.
    uint64 public generation;
    /// @notice The sequence number of `root`, or 0 until a root is posted.
    uint64 public sequence;
    /// @notice The Merkle root of every payee's cumulative payout.
    bytes32 public root;
    uint256 public totalClaimed;
    mapping(address payee => uint256) public claimed;

    Deposit[] private _deposits;
    mapping(uint64 generation => SignerSet) private _signerSets;
    mapping(uint64 generation => mapping(address => bool)) private _isSigner;

    event Deposited(uint256 indexed id, bytes32 indexed account, address indexed from, uint128 amount);
    event RootPosted(uint64 indexed sequence, bytes32 root);
    event Claimed(address indexed payee, uint256 amount, uint256 total);
    event SignersChanged(uint64 indexed generation, address[] signers);

    error TokenHasNoCode(address token);
    error NothingReceived();
    error StaleSequence(uint64 current);
    error NotInRoot();
    error NothingToClaim();
    error WrongGeneration(uint64 expected);
    error UnknownGeneration(uint64 current);
    error NoSigners();
    error ZeroOrRepeatedSigner(address signer);
    error TooFewSignatures(uint256 needed);
    error NotASigner(address recovered);
    error SignersNotAscending();

    constructor(IERC20 token_, address[] memory signers) EIP712("BondVault", "1") {
        require(address(token_).code.length > 0, TokenHasNoCode(address(token_)));
        token = token_;
        _installSigners(0, signers);
    }

    /// @notice Credits `account` with what arrives, which is less than `amount` if the token takes a fee.
    function deposit(bytes32 account, uint256 amount) external nonReentrant returns (uint256 id) {
        uint256 balanceBefore = token.balanceOf(address(this));
        token.safeTransferFrom(msg.sender, address(this), amount);
        uint128 received = SafeCast.toUint128(token.balanceOf(address(this)) - balanceBefore);
        require(received > 0, NothingReceived());

        id = _deposits.length;
        _deposits.push(Deposit({account: account, amount: received, timestamp: _now()}));
        emit Deposited(id, account, msg.sender, received);
    }

    /// @param signatures 65 bytes each (r, s, v), in ascending order of their signers' addresses.
    function postRoot(uint64 newSequence, bytes32 newRoot, bytes[] calldata signatures) external {
        require(newSequence > sequence, StaleSequence(sequence));
        _requireThreshold(keccak256(abi.encode(PAYOUT_ROOT_TYPE, newSequence, newRoot)), signatures);
        sequence = newSequence;
        root = newRoot;
        emit RootPosted(newSequence, newRoot);
    }

    /// @notice Sends `payee` the part of its cumulative `total` that it has not had yet.
    function claim(address payee, uint256 total, bytes32[] calldata proof) external nonReentrant {
        // Hashing twice keeps a 64-byte leaf from passing as an inner node.
        bytes32 leaf = keccak256(bytes.concat(keccak256(abi.encode(payee, total))));
        require(MerkleProof.verifyCalldata(proof, root, leaf), NotInRoot());
        require(total > claimed[payee], NothingToClaim());

        uint256 amount = total - claimed[payee];
        claimed[payee] = total;
        totalClaimed += amount;
        emit Claimed(payee, amount, total);
        token.safeTransfer(payee, amount);
    }

    /// @param signatures From the outgoing signers, in the same form as for `postRoot`.
    function changeSigners(uint64 newGeneration, address[] calldata signers, bytes[] calldata signatures)
        external
    {
        require(newGeneration == generation + 1, WrongGeneration(generation + 1));
        bytes32 signersHash = keccak256(abi.encodePacked(signers));
        _requireThreshold(keccak256(abi.encode(SIGNER_CHANGE_TYPE, newGeneration, signersHash)), signatures);
        _installSigners(newGeneration, signers);
    }

    function depositCount() external view returns (uint256) {
        return _deposits.length;
    }

    /// @notice Up to `limit` deposits, starting at `fromId`. Empty past the end.
    function deposits(uint256 fromId, uint256 limit) external view returns (Deposit[] memory page) {
        uint256 available = fromId < _deposits.length ? _deposits.length - fromId : 0;
        page = new Deposit[](available < limit ? available : limit);
        for (uint256 i = 0; i < page.length; i++) {
            page[i] = _deposits[fromId + i];
        }
    }

    function currentSigners() external view returns (SignerSet memory) {
        return _signerSets[generation];
    }

    /// @notice An earlier set is what a reader needs while the newest change is not yet final.
    function signersOf(uint64 wanted) external view returns (SignerSet memory) {
        require(wanted <= generation, UnknownGeneration(generation));
        return _signerSets[wanted];
    }

    function _installSigners(uint64 newGeneration, address[] memory signers) private {
        require(signers.length > 0, NoSigners());
        mapping(address => bool) storage isSigner = _isSigner[newGeneration];
        for (uint256 i = 0; i < signers.length; i++) {
            // Either would raise the threshold without adding anyone who can sign.
            require(signers[i] != address(0) && !isSigner[signers[i]], ZeroOrRepeatedSigner(signers[i]));
            isSigner[signers[i]] = true;
        }
        generation = newGeneration;
        _signerSets[newGeneration] =
            SignerSet({generation: newGeneration, timestamp: _now(), signers: signers});
        emit SignersChanged(newGeneration, signers);
    }

    function _requireThreshold(bytes32 structHash, bytes[] calldata signatures) private view {
        uint256 needed = _signerSets[generation].signers.length * 2 / 3 + 1;
        require(signatures.length >= needed, TooFewSignatures(needed));

        bytes32 digest = _hashTypedDataV4(structHash);
        mapping(address => bool) storage isSigner = _isSigner[generation];
        address previous = address(0);
        for (uint256 i = 0; i < signatures.length; i++) {
            address signer = ECDSA.recoverCalldata(digest, signatures[i]);
            require(isSigner[signer], NotASigner(signer));
            // Strict order is what stops one signer from counting twice.
            require(signer > previous, SignersNotAscending());
            previous = signer;
        }
    }

    function _now() private view returns (uint64) {
        return SafeCast.toUint64(block.timestamp);
    }
}

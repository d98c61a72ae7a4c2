// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {Hashes} from "@openzeppelin/contracts/utils/cryptography/Hashes.sol";
import {BondVault} from "../solidity/BondVault.sol";
import {DevToken} from "../solidity/dev/DevToken.sol";

/// The few of forge's cheat codes that these tests use.
interface Vm {
    function addr(uint256 key) external pure returns (address);
    function sign(uint256 key, bytes32 digest) external pure returns (uint8 v, bytes32 r, bytes32 s);
    function chainId(uint256 id) external;
    function warp(uint256 timestamp) external;
    function prank(address sender) external;
    function expectRevert(bytes calldata revertData) external;
    function expectPartialRevert(bytes4 selector) external;
    function assertEq(uint256 left, uint256 right) external pure;
    function assertEq(bytes32 left, bytes32 right) external pure;
    function assertEq(address[] calldata left, address[] calldata right) external pure;
}

/// A vault with five signers. Digests are built here from the EIP-712 text, not by the vault's code.
abstract contract VaultFixture {
    Vm internal constant vm = Vm(address(uint160(uint256(keccak256("hevm cheat code")))));
    bytes32 internal constant ACCOUNT = keccak256("an account key");
    address internal constant PAYEE = address(0xA1);

    DevToken internal token;
    BondVault internal vault;
    uint256[] internal keys;

    function setUp() public virtual {
        keys = keysInAddressOrder(1, 5);
        token = new DevToken();
        vault = vaultOver(token);
    }

    function vaultOver(IERC20 held) internal returns (BondVault) {
        return new BondVault(held, addressesOf(keys));
    }

    function fund(uint256 amount) internal returns (uint256 id) {
        token.mint(address(this), amount);
        token.approve(address(vault), amount);
        return vault.deposit(ACCOUNT, amount);
    }

    function post(uint64 sequence, bytes32 root) internal {
        vault.postRoot(sequence, root, signedBy(keys, 4, rootDigest(vault, sequence, root)));
    }

    function keysInAddressOrder(uint256 first, uint256 count)
        internal
        pure
        returns (uint256[] memory sorted)
    {
        sorted = new uint256[](count);
        for (uint256 i = 0; i < count; i++) {
            uint256 slot = i;
            for (; slot > 0 && vm.addr(sorted[slot - 1]) > vm.addr(first + i); slot--) {
                sorted[slot] = sorted[slot - 1];
            }
            sorted[slot] = first + i;
        }
    }

    function addressesOf(uint256[] memory secrets) internal pure returns (address[] memory addresses) {
        addresses = new address[](secrets.length);
        for (uint256 i = 0; i < secrets.length; i++) {
            addresses[i] = vm.addr(secrets[i]);
        }
    }

    function signedBy(uint256[] memory secrets, uint256 count, bytes32 digest)
        internal
        pure
        returns (bytes[] memory signatures)
    {
        signatures = new bytes[](count);
        for (uint256 i = 0; i < count; i++) {
            (uint8 v, bytes32 r, bytes32 s) = vm.sign(secrets[i], digest);
            signatures[i] = abi.encodePacked(r, s, v);
        }
    }

    function rootDigest(BondVault target, uint64 sequence, bytes32 root) internal view returns (bytes32) {
        bytes32 typeHash = keccak256("PayoutRoot(uint64 sequence,bytes32 root)");
        return typedDigest(target, keccak256(abi.encode(typeHash, sequence, root)));
    }

    function changeDigest(uint64 generation, address[] memory signers) internal view returns (bytes32) {
        bytes32 typeHash = keccak256("SignerChange(uint64 generation,address[] signers)");
        return
            typedDigest(
                vault, keccak256(abi.encode(typeHash, generation, keccak256(abi.encodePacked(signers))))
            );
    }

    function typedDigest(BondVault target, bytes32 structHash) private view returns (bytes32) {
        bytes32 typeHash =
            keccak256("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)");
        bytes32 domain =
            keccak256(abi.encode(typeHash, keccak256("BondVault"), keccak256("1"), block.chainid, target));
        return keccak256(abi.encodePacked(hex"1901", domain, structHash));
    }

    function leaf(address payee, uint256 total) internal pure returns (bytes32) {
        return keccak256(bytes.concat(keccak256(abi.encode(payee, total))));
    }

    function parent(bytes32 left, bytes32 right) internal pure returns (bytes32) {
        return Hashes.commutativeKeccak256(left, right);
    }

    /// The proof for a tree of one leaf.
    function noProof() internal pure returns (bytes32[] memory) {
        return new bytes32[](0);
    }
}
